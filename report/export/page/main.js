// Fills in the page, and ties its parts together. They change nothing themselves, but go to another address.
/* global Address, Details, FlameGraph, FunctionTable, SlowestCalls, SourceLines, byId, element, formatCount,
   formatDuration, formatQuantity, readProfile, search */

function showSummary(profile) {
    document.title = `${profile.program} \u2013 calltime`;
    byId("title").textContent = profile.program;
    const [first, ...others] = profile.summary;
    byId("summary").textContent = [
        first.replace(`${profile.program}: `, ""),
        `${formatDuration(profile.root.total_ns)} ${profile.by_cpu ? "of CPU time " : ""}in functions`,
        ...others,
    ].join(" \u00b7 ");
}

function showFindings({warnings, notes, alert_index}) {
    const alert = notes[alert_index];
    const list = byId("findings");
    list.append(...warnings.map(text => element("li", {className: "warning"}, `Warning: ${text}`)),
                ...alert ? [element("li", {className: "warning"}, `Note: ${alert}`)] : [],
                ...notes.filter(text => text !== alert).map(text => element("li", {}, `Note: ${text}`)));
    const button = byId("show-notes");
    button.hidden = !list.children.length;
    button.textContent = formatQuantity(list.children.length, "note");
    button.onclick = () => {
        list.hidden = !list.hidden;
        button.ariaExpanded = !list.hidden;
    };
}

function showHealth(facts) {
    const body = byId("health").querySelector("tbody");
    body.replaceChildren();
    for (const {name, value, detail} of facts) {
        const texts = [name, value === null ? "" : formatCount(value), detail || ""];
        body.append(element("tr", {}, ...texts.map(text => element("td", {}, text))));
    }
    byId("health").showModal();
}

class Page {
    constructor(profile) {
        this.profile = profile;
        this.address = new Address((parts, hasChanged) => this.show(parts, hasChanged));
        this.table = new FunctionTable(profile, this);
        this.slowest = new SlowestCalls(profile, this);
        this.source = new SourceLines(profile, this);
        this.tabs = new Map([["functions", this.table], ["slowest", this.slowest], ["source", this.source]]);
        this.flame = new FlameGraph(profile.root, this);
        this.details = new Details(profile, this);
        for (const name of this.tabs.keys())
            byId(`${name}-tab`).onclick = () => this.openTab(name);
        byId("search").oninput = () => this.address.go({search: byId("search").value}, "typing");
        byId("search").onkeydown = event => this.handleSearchKey(event);
        document.onkeydown = event => this.handleKey(event);
        this.address.restore();
    }

    select(fn, gesture) {
        this.address.go({fn: fn.short_name, call: ""}, gesture);
    }

    selectCall(call, gesture) {
        this.address.go({fn: call.fn.short_name, call: String(this.slowest.calls.indexOf(call) + 1)}, gesture);
    }

    // Selects a function on the path of the selected call, which stays open.
    selectOnPath(fn) {
        this.address.go({fn: fn.short_name});
    }

    enter(fn) {
        if (fn !== this.selected)
            this.select(fn);
        this.details.focus();
    }

    sort(order) {
        this.address.go({sort: order});
    }

    // The name is there so that a link to a page that has since been made anew does not zoom to another function.
    zoom(path, changes = {}) {
        this.address.go({zoom: path.parent ? `${path.index}.${path.fn.short_name}` : "", ...changes});
    }

    zoomAndSelect(path) {
        this.zoom(path, path.parent ? {fn: path.fn.short_name, call: ""} : {});
    }

    openTab(name, changes = {}) {
        this.address.go({tab: name === "functions" ? "" : name, ...changes});
    }

    // Where else the page tells of a function, as pairs of a text and an action.
    linksOf(fn) {
        const rank = this.slowest.calls.findIndex(call => call.fn === fn) + 1;
        const openCall = () => {
            const isHidden = this.matches && !this.matches.has(fn);
            this.openTab("slowest", {fn: fn.short_name, call: String(rank), ...isHidden && {search: ""}});
        };
        return [
            rank && ["its slowest call", openCall],
            this.source.has(fn) && ["its lines", () => this.openTab("source")],
        ].filter(Boolean);
    }

    // A part of the address that makes no sense for this profile is taken as absent.
    show(parts, hasChanged) {
        const {profile, table, slowest} = this;
        const tabName = this.tabs.has(parts.tab) ? parts.tab : "functions";
        if (hasChanged("tab"))
            this.showTab(tabName);
        if (hasChanged("search")) {
            if (byId("search").value !== parts.search)
                byId("search").value = parts.search;
            this.matches = search(profile.functions, parts.search);
            slowest.showOnly(this.matches);
        }
        if (hasChanged("sort"))
            table.sortBy(parts.sort);
        if (hasChanged("search", "sort"))
            table.showOnly(this.matches);

        const before = this.selected;
        this.selected = (parts.fn && profile.named(parts.fn)) || table.hottest;
        if (this.selected !== before)
            this.details.show(this.selected);
        const path = profile.paths[parseInt(parts.zoom)];
        const zoomed = path && parts.zoom === `${path.index}.${path.fn.short_name}` ? path : profile.root;
        this.flame.show(zoomed, this.matches, this.selected);

        // The lists scroll after the graph has taken its room. A new order or search starts at its top.
        if (hasChanged("fn") || (hasChanged("tab") && parts.fn))
            table.rows.select(this.selected);
        if (hasChanged("call", "tab"))
            slowest.rows.select(slowest.calls[parts.call - 1]);
        if (this.tab === this.source && hasChanged("fn", "tab"))
            this.source.show(this.selected);
        byId("table-status").textContent =
            [this.tab.status, this.tab.status && zoomed.parent && "in the whole profile"].filter(Boolean).join(", ");
    }

    showTab(shown) {
        const hadFocus = byId("lists").querySelector(".scroller:focus-within");
        this.tab = this.tabs.get(shown);
        for (const name of this.tabs.keys()) {
            byId(`${name}-tab`).ariaSelected = name === shown;
            byId(byId(`${name}-tab`).getAttribute("aria-controls")).hidden = name !== shown;
        }
        if (hadFocus)
            this.focusTab();
    }

    focusTab() {
        if (!this.tab.focus())
            byId("lists").querySelector("[aria-selected=true]").focus();
    }

    handleSearchKey(event) {
        const {value} = byId("search");
        if (event.isComposing || !["Escape", "Enter", "ArrowDown"].includes(event.key))
            return;
        event.preventDefault();
        if (event.key === "Escape") {
            this.address.go({search: ""});
        } else if (this.tab !== this.slowest && this.table.rows.items.length) {
            this.select(this.profile.named(value.trim()) || this.table.rows.items[0]);
        }
        this.focusTab();
    }

    handleKey(event) {
        if (event.target === byId("search") || byId("health").open || event.defaultPrevented || event.altKey ||
            event.ctrlKey || event.metaKey)
            return;
        const tabKeys = Array.from(this.tabs.keys(), (name, i) => [i + 1, () => {
            this.openTab(name);
            this.focusTab();
        }]);
        const act = {
            ...Object.fromEntries(tabKeys),
            "/": () => byId("search").select(),
            "g": () => this.flame.focus(),
            "c": () => this.details.focus("caller"),
            "e": () => this.details.focus("callee"),
            "Escape": () => this.address.go(this.address.parts.zoom ? {zoom: ""} : {search: ""}),
        }[event.key];
        if (act) {
            event.preventDefault();
            act();
        }
    }
}

function main() {
    const profile = readProfile(byId("profile").textContent);
    showSummary(profile);
    showFindings(profile);
    byId("show-health").onclick = () => showHealth(profile.health);
    new Page(profile);
}

main();
