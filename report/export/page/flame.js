// The flame graph, roots at the top.
/* global LEVELS_AT_A_TIME, LEVEL_PX, byId, element, formatDuration, formatPathCalls, formatPathTime, formatPercent,
   hideTooltip, layOutFrames, paintFrame, showTooltip, warmColour, widestFirst */
/* exported FlameGraph */

const LONGEST_TOOLTIP_NAME = 240;

// Returns the time under the matches that are at or beneath a path, and the match that has most of it.
function measureMatches(top, matches) {
    const found = {ns: 0, widest: null};
    for (const waiting = [top]; waiting.length;) {
        const path = waiting.pop();
        if (matches.has(path.fn)) {
            found.ns += path.total_ns;
            found.widest = found.widest && found.widest.total_ns >= path.total_ns ? found.widest : path;
        } else {
            path.children.forEach(child => waiting.push(child));
        }
    }
    return found;
}

class FlameGraph {
    constructor(root, actions) {
        Object.assign(this, {root, actions, zoomed: root, matches: null, found: null, selected: null});
        this.cursor = root; // the frame that the keyboard is on
        this.canvas = byId("flame");
        this.scroller = byId("flame-scroller");
        this.canvas.onmousemove = event => this.describeFrame(this.boxAt(event), event.clientX, event.clientY);
        this.canvas.onmouseleave = this.canvas.onblur = hideTooltip;
        this.canvas.onclick = event => this.boxAt(event) && actions.zoomAndSelect(this.boxAt(event).path);
        this.canvas.onkeydown = event => this.handleKey(event);
        byId("reset-zoom").onclick = () => {
            actions.zoom(root);
            this.focus();
        };
        byId("zoom-to-match").onclick = () => {
            actions.zoomAndSelect(this.found.widest);
            this.focus();
        };
        window.addEventListener("resize", () => this.draw());
        matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
    }

    // matches is a Set of functions, or null for no search.
    show(zoomed, matches, selected) {
        const [isNewZoom, isNewSearch] = [zoomed !== this.zoomed, matches !== this.matches];
        const isNewSelection = this.selected && selected !== this.selected;
        Object.assign(this, {zoomed, matches, selected});
        if (isNewZoom || isNewSearch)
            this.found = matches && measureMatches(zoomed, matches);
        if (isNewZoom) {
            this.cursor = zoomed;
            this.scroller.scrollTop = 0;
            hideTooltip();
        }
        this.draw();
        if (matches && (isNewZoom || isNewSearch))
            this.revealWidest(fn => matches.has(fn));
        else if (isNewSelection && !isNewZoom)
            this.revealWidest(fn => fn === selected);
    }

    focus() {
        this.canvas.focus({preventScroll: true});
    }

    draw() {
        const width = this.canvas.clientWidth;
        Object.assign(this, layOutFrames(this.zoomed, width));
        this.boxes = this.levels.flat();
        // It keeps the height that it had on screen, so that a zoom does not move the table.
        const height = Math.max(this.levels.length * LEVEL_PX, this.scroller.clientHeight);
        this.canvas.style.height = `${height}px`;
        this.canvas.width = width * devicePixelRatio;
        this.canvas.height = height * devicePixelRatio;
        const context = this.canvas.getContext("2d");
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = "12px system-ui, sans-serif";
        context.textBaseline = "middle";
        const style = getComputedStyle(this.canvas);
        const colours = Object.fromEntries(["text", "panel", "faint", "frame-ink", "ancestor", "unmatched", "selected"]
            .map(name => [name, style.getPropertyValue(`--${name}`)]));
        this.boxes.forEach(box => paintFrame(context, box, this.lookOf(box, colours)));
        this.placeCursor();
        this.showStatus();
    }

    lookOf({path, isAncestor}, colours) {
        if (isAncestor || path === this.root)
            return {fill: colours.ancestor, ink: colours.text};
        const isBold = path === this.zoomed;
        if (this.matches && !this.matches.has(path.fn)) {
            return isBold ? {fill: colours.text, ink: colours.panel, isBold} :
                {fill: colours.unmatched, ink: colours.faint};
        }
        const fill = path.fn === this.selected ? colours.selected : warmColour(path.fn);
        return {fill, ink: colours["frame-ink"], isBold};
    }

    revealWidest(isWanted) {
        const widest = this.boxes.filter(box => !box.isAncestor && isWanted(box.path.fn))
            .reduce((best, box) => best && best.width >= box.width ? best : box, null);
        const {scrollTop, clientHeight} = this.scroller;
        if (widest && (widest.y < scrollTop || widest.y + LEVEL_PX > scrollTop + clientHeight))
            this.scroller.scrollTop = LEVEL_PX * (widest.depth - Math.floor(clientHeight / LEVEL_PX / 2));
    }

    describe(ns, whole = this.root) {
        const ofWhat = whole === this.root ? "" : " of the zoom";
        return `${formatDuration(ns)} (${formatPercent(ns, whole.total_ns)}${ofWhat})`;
    }

    showStatus() {
        const {zoomed, found} = this;
        const parts = [];
        if (found && found.widest)
            parts.push(`matches and their callees: ${this.describe(found.ns, zoomed)}`);
        else if (found)
            parts.push(zoomed.parent ? "no match in the zoom" : "no match has time on a path");
        if (!this.isWhole)
            parts.push(`showing ${LEVELS_AT_A_TIME} levels: click a deep frame for more`);
        if (zoomed.parent)
            parts.push(`${this.describe(zoomed.total_ns)} in ${zoomed.fn.short_name}`);
        byId("flame-status").textContent = parts.join(" \u00b7 ") || "click a frame to zoom";
        byId("reset-zoom").hidden = !zoomed.parent;
        byId("zoom-to-match").hidden = !found || !found.widest || found.widest === zoomed;
    }

    boxAt({offsetX, offsetY}) {
        const level = this.levels[Math.floor(offsetY / LEVEL_PX)] || [];
        return level.find(({x, width}) => x <= offsetX && offsetX < x + width);
    }

    describeFrame(box, x, y) {
        if (!box) {
            hideTooltip();
            return;
        }
        const {path, path: {fn}} = box;
        const own = `, self ${formatPathTime(fn, path.self_ns)}, ${formatPathCalls(fn, path.calls)}`;
        const longer = [fn.name, fn.lean_name].find(name => name && name.length <= LONGEST_TOOLTIP_NAME);
        showTooltip(x, y, element("b", {}, fn.short_name),
                    element("p", {}, `total ${this.describe(path.total_ns)}${path.parent ? own : ""}`),
                    element("small", {}, longer && !fn.short_name.startsWith(longer) ? longer : ""));
    }

    // Returns the cursor's box. A cursor whose frame is no longer drawn goes back to the zoomed one.
    placeCursor() {
        const boxOf = path => this.boxes.find(box => box.path === path);
        const box = boxOf(this.cursor) || boxOf(this.zoomed);
        this.cursor = box.path;
        Object.assign(byId("cursor").style,
                      {left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${LEVEL_PX}px`});
        return box;
    }

    moveCursor(path) {
        if (this.boxes.some(box => box.path === path))
            this.cursor = path;
        const box = this.placeCursor();
        byId("cursor").scrollIntoView({block: "nearest"});
        const {left, top} = byId("cursor").getBoundingClientRect();
        this.describeFrame(box, left, top + LEVEL_PX / 2);
    }

    handleKey(event) {
        const box = this.placeCursor();
        const level = this.levels[box.depth];
        const beside = step => (level[level.indexOf(box) + step] || box).path;
        const act = {
            ArrowLeft: () => this.moveCursor(beside(-1)),
            ArrowRight: () => this.moveCursor(beside(1)),
            ArrowUp: () => this.moveCursor(box.path.parent),
            ArrowDown: () => this.moveCursor(box.isAncestor ? this.levels[box.depth + 1][0].path :
                widestFirst(box.path)[0]),
            Enter: () => this.actions.zoomAndSelect(box.path),
            Backspace: () => this.actions.zoom(this.zoomed.parent || this.root),
        }[event.key];
        if (act && !event.altKey && !event.ctrlKey && !event.metaKey) {
            event.preventDefault();
            act();
        }
    }
}
