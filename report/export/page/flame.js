// The flame graph, roots at the top. Drawing visits only the paths that are wide enough to see.
/* global byId, element, formatDuration, formatPathCalls, formatPercent, formatTimeOf */
/* exported FlameGraph */

const LEVEL_PX = 19;
const NARROWEST_PX = 0.5;
const NARROWEST_LABEL_PX = 28;
const LEVELS_AT_A_TIME = 200; // browsers limit the size of a canvas
const ANCESTORS_SHOWN = 4;

function warmColour(name) {
    let hash = 0;
    for (let i = 0; i < name.length; i++)
        hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
    return `hsl(${14 + hash % 34}, 90%, ${68 + (hash >>> 8) % 12}%)`;
}

// Leaves out leading scopes until it fits, or none are left.
function fittingName(context, name, width) {
    while (name.includes("::") && context.measureText(name).width > width)
        name = name.slice(name.indexOf("::") + 2);
    return name;
}

class FlameGraph {
    constructor(root, onSelect) {
        this.root = root;
        this.focus = root;
        this.matches = null;
        this.selected = null;
        this.canvas = byId("flame");
        this.canvas.onmousemove = event => this.showTooltip(event);
        this.canvas.onmouseleave = () => byId("tooltip").hidden = true;
        this.canvas.onclick = event => {
            const path = this.pathAt(event);
            if (path)
                this.zoom(path);
            if (path && path !== root)
                onSelect(path.fn);
        };
        byId("reset-zoom").onclick = () => this.zoom(root);
        window.addEventListener("resize", () => this.draw());
        this.draw();
    }

    zoom(path) {
        this.focus = path;
        byId("reset-zoom").hidden = path === this.root;
        byId("tooltip").hidden = true;
        byId("flame-scroller").scrollTop = 0;
        this.draw();
    }

    // Takes a Set of functions, or null for none.
    highlight(matches) {
        this.matches = matches;
        this.matchedNs = 0;
        for (const waiting = matches ? this.root.children.slice() : []; waiting.length;) {
            const path = waiting.pop();
            if (matches.has(path.fn))
                this.matchedNs += path.total_ns;
            else
                path.children.forEach(child => waiting.push(child));
        }
        this.draw();
    }

    select(fn) {
        this.selected = fn;
        this.draw();
    }

    // Fills this.levels with the boxes of each level. Returns false if there are more levels than fit.
    layOut(width) {
        this.levels = [];
        for (let path = this.focus.parent; path && this.levels.length < ANCESTORS_SHOWN; path = path.parent)
            this.levels.unshift([{path, x: 0, width, isAncestor: true}]);
        const pxPerNs = width / this.focus.total_ns;
        let level = [{path: this.focus, x: 0, width}];
        while (level.length && this.levels.length < LEVELS_AT_A_TIME) {
            this.levels.push(level);
            level = level.flatMap(({path, x}) => {
                const boxes = [];
                for (const child of path.children.sort((a, b) => b.total_ns - a.total_ns)) {
                    const box = {path: child, x, width: child.total_ns * pxPerNs};
                    if (box.width < NARROWEST_PX)
                        break;
                    boxes.push(box);
                    x += box.width;
                }
                return boxes;
            });
        }
        return !level.length;
    }

    draw() {
        const width = this.canvas.clientWidth;
        const isWhole = this.layOut(width);
        // It keeps the height that it had on screen, so that a zoom does not move the table.
        const height = Math.max(this.levels.length * LEVEL_PX, byId("flame-scroller").clientHeight);
        this.canvas.style.height = `${height}px`;
        this.canvas.width = width * devicePixelRatio;
        this.canvas.height = height * devicePixelRatio;
        const context = this.canvas.getContext("2d");
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = "12px system-ui, sans-serif";
        context.textBaseline = "middle";
        this.levels.forEach((level, depth) => level.forEach(box => this.drawBox(context, box, depth * LEVEL_PX)));
        this.showStatus(isWhole);
    }

    colourOf({path, isAncestor}) {
        if (isAncestor || path === this.root || (this.matches && !this.matches.has(path.fn)))
            return "#d5d9e0";
        return path.fn === this.selected ? "#8fb5ff" : warmColour(path.fn.name);
    }

    drawBox(context, box, y) {
        context.fillStyle = this.colourOf(box);
        context.fillRect(box.x, y, box.width > 2 ? box.width - 1 : box.width, LEVEL_PX - 1);
        if (box.width < NARROWEST_LABEL_PX)
            return;
        context.save();
        context.beginPath();
        context.rect(box.x, y, box.width - 4, LEVEL_PX);
        context.clip();
        context.fillStyle = "#1c2330";
        context.fillText(fittingName(context, box.path.fn.short_name, box.width - 8), box.x + 4, y + LEVEL_PX / 2);
        context.restore();
    }

    describe(ns) {
        return `${formatDuration(ns)} (${formatPercent(ns, this.root.total_ns)})`;
    }

    showStatus(isWhole) {
        const {focus} = this;
        const parts = [];
        if (this.matches)
            parts.push(`matches and their callees: ${this.describe(this.matchedNs)}`);
        if (!isWhole)
            parts.push(`showing ${LEVELS_AT_A_TIME} levels: click a deep frame for more`);
        if (focus.parent)
            parts.push(`${this.describe(focus.total_ns)} in ${focus.fn.short_name}`);
        else
            parts.push("click a frame to zoom");
        byId("flame-status").textContent = parts.join(" \u00b7 ");
    }

    pathAt({offsetX, offsetY}) {
        const level = this.levels[Math.floor(offsetY / LEVEL_PX)] || [];
        const box = level.find(({x, width}) => x <= offsetX && offsetX < x + width);
        return box && box.path;
    }

    showTooltip(event) {
        const path = this.pathAt(event);
        const tooltip = byId("tooltip");
        tooltip.hidden = !path;
        if (!path)
            return;
        const own = `, self ${formatTimeOf(path.fn, path.self_ns)}, ${formatPathCalls(path.fn, path.calls)}`;
        tooltip.replaceChildren(element("b", {}, path.fn.name),
                                element("p", {}, `total ${this.describe(path.total_ns)}${path.parent ? own : ""}`));
        tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
        tooltip.style.top = `${event.clientY + 16}px`;
    }
}
