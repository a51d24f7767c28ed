// The longest single calls, as --view slowest lists them.
/* global Rows, byId, element, formatCount, formatDuration, formatQuantity */
/* exported SlowestCalls */

const PATH_JOINT = " / ";

class SlowestCalls {
    constructor(profile, actions) {
        this.profile = profile;
        this.actions = actions;
        this.calls = profile.slowest.list;
        this.rows = new Rows(byId("slowest").tBodies[0], {
            scroller: byId("slowest-scroller"),
            makeCells: (call, isSelected) => this.makeCells(call, isSelected),
            onMove: call => actions.selectCall(call, "moving"),
            onClick: call => actions.selectCall(call),
            onEnter: call => {
                actions.selectCall(call);
                actions.enter(call.fn);
            },
        });
        byId("slowest-notes").append(...profile.slowest.notes.map(note => element("li", {}, `Note: ${note}`)));
        byId("slowest-cpu").classList.toggle("minor", !profile.by_cpu);
        byId("slowest").hidden = !this.calls.length;
    }

    // Takes a Set of functions, or null for all.
    showOnly(matches) {
        this.matches = matches;
        this.rows.show(matches ? this.calls.filter(call => matches.has(call.fn)) : this.calls);
    }

    get status() {
        const {length} = this.calls;
        const all = formatQuantity(length + this.profile.slowest.left_out, "timed call");
        const listed = this.profile.slowest.left_out ? `the ${formatCount(length)} longest of ${all}` : all;
        if (!length)
            return "";
        return this.matches ? `${formatCount(this.rows.items.length)} among ${listed}` : listed;
    }

    focus() {
        return this.rows.focus();
    }

    makeLink(name) {
        const fn = this.profile.named(name);
        const onclick = event => {
            event.stopPropagation();
            this.actions.selectOnPath(fn);
        };
        return fn ? element("button", {className: "link", onclick}, name) : name;
    }

    // Only the selected call has room for the whole of its path.
    makeCells(call, isSelected) {
        const steps = isSelected ?
            call.path.split(PATH_JOINT).flatMap((name, i) => [i ? PATH_JOINT : "", this.makeLink(name)]) :
            [element("bdi", {}, call.path)];
        const what = element("td", {className: "call"},
                             element("p", {className: "what"}, call.call || call.fn.short_name,
                                     element("i", {}, call.remark || "")),
                             element("p", {className: "path"}, ...steps),
                             element("p", {className: "spent"}, call.spent));
        const cell = (text, className = "") => element("td", {className}, text);
        return [
            what,
            cell(formatDuration(call.elapsed_ns)),
            cell(formatDuration(call.total_ns)),
            cell(formatDuration(call.cpu_total_ns), this.profile.by_cpu ? "" : "minor"),
            cell(`${(call.start_ns / 1e9).toFixed(6)} s`),
            element("td", {className: "thread", title: call.thread || ""}, element("p", {}, call.thread || ""),
                    element("p", {className: "faint"}, call.tid)),
        ];
    }
}
