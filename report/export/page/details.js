// One function: its numbers, how long its calls took, and its callers and callees.
/* global Rows, breakable, byId, element, fileName, formatCount, formatDuration, formatPathCalls, formatPathTime,
   formatQuantity, formatTimeOf, makeHistogram, nameCell, shareCell */
/* exported Details */

const NEIGHBOURS_SHOWN = 200;
const LONGEST_UNFOLDED_NAME = 160;

const DURATION_FACTS = [
    ["total", "total_ns"], ["self", "self_ns"], ["total CPU", "cpu_total_ns"], ["self CPU", "cpu_self_ns"],
    ["min", "min_ns"], ["median", "p50_ns"], ["mean", "mean_ns"], ["p90", "p90_ns"], ["p99", "p99_ns"],
    ["max", "max_ns"], ["overhead", "overhead_ns"],
];

function makeFacts(fn) {
    const known = DURATION_FACTS.filter(([, key]) => typeof fn[key] === "number");
    const facts = known.map(([term, key]) =>
        [term, /self|total/.test(key) ? formatTimeOf(fn, fn[key]) : formatDuration(fn[key])]);
    facts.push(["calls", formatCount(fn.calls || 0)]);
    return element("dl", {}, ...facts.map(([term, text]) =>
        element("div", {}, element("dt", {}, term), element("dd", {}, text))));
}

class Details {
    constructor(profile, actions) {
        Object.assign(this, {profile, actions, lists: {}, showsLongNames: false});
        this.panel = byId("details");
    }

    show(fn) {
        const hadFocus = this.panel.contains(document.activeElement);
        const end = Object.keys(this.lists).find(name => this.lists[name].body.contains(document.activeElement));
        this.panel.replaceChildren(
            element("div", {}, ...this.makeHead(fn), makeFacts(fn), ...this.makeDurations(fn)),
            element("div", {}, ...this.makeNeighbours(fn, "caller"), ...this.makeNeighbours(fn, "callee")));
        this.panel.scrollTop = 0;
        if (hadFocus)
            this.focus(end);
    }

    // Goes to the list of callers or callees, or failing that to the other.
    focus(end = "caller") {
        const lists = [this.lists[end], ...Object.values(this.lists)];
        if (!lists.some(rows => rows && rows.focus()))
            this.panel.focus();
    }

    makeHead(fn) {
        const place = [fn.module, fn.file && `${fileName(fn.file)}:${fn.line}`, fn.remark].filter(Boolean);
        return [
            element("h2", {}, ...breakable(fn.short_name)),
            this.makeFullName(fn),
            element("p", {className: "faint", title: fn.file || ""}, place.join(" \u00b7 ")),
            element("p", {className: "links"}, ...this.actions.linksOf(fn).map(([text, onclick]) =>
                element("button", {className: "link", onclick}, text))),
        ];
    }

    // A name of thousands of characters would push the figures out of sight, so it starts folded.
    makeFullName(fn) {
        const name = element("p", {id: "full-name", className: "faint"}, fn.name === fn.short_name ? "" : fn.name);
        if (fn.name.length <= LONGEST_UNFOLDED_NAME)
            return name;
        const fold = element("details", {open: this.showsLongNames, ontoggle: () => this.showsLongNames = fold.open},
                             element("summary", {}, `full name, ${formatCount(fn.name.length)} characters`), name);
        return fold;
    }

    makeDurations(fn) {
        if (!fn.histogram)
            return [];
        const calls = fn.calls === fn.timed_calls ? "calls" :
            `only the ${formatQuantity(fn.timed_calls, "timed call")}`;
        return [element("h3", {}, `Duration of ${calls}`), ...makeHistogram(fn.histogram, this.profile.bin_edges_ns)];
    }

    // end is "caller" or "callee": the end of each edge that is not fn.
    makeNeighbours(fn, end) {
        const {profile} = this;
        const ownEnd = end === "caller" ? "callee" : "caller";
        const all = profile.edges.filter(edge => edge[ownEnd] === fn);
        all.sort((a, b) => b.total_ns - a.total_ns || b.calls - a.calls);
        const edges = all.slice(0, NEIGHBOURS_SHOWN);
        const wholeNs = profile.by_cpu ? fn.cpu_total_ns : fn.total_ns;
        const body = element("tbody", {});
        this.lists[end] = new Rows(body, {
            makeCells: edge => [
                nameCell(edge[end]),
                element("td", {}, formatPathCalls(edge.callee, edge.calls)),
                shareCell(formatPathTime(edge.callee, edge.total_ns), edge.total_ns, wholeNs),
            ],
            onClick: edge => edge[end] === profile.root.fn || this.actions.select(edge[end]),
        });
        this.lists[end].show(edges);
        const remarks = [
            all.length > edges.length && `and ${formatCount(all.length - edges.length)} more`,
            all.reduce((ns, edge) => ns + edge.total_ns, 0) > wholeNs && all.some(edge => edge.is_recursive) &&
                "Under recursion these times overlap, so they add up to more than the total.",
        ];
        return [
            element("h3", {}, formatQuantity(all.length, end)),
            element("table", {id: `${end}s`}, body),
            ...remarks.filter(Boolean).map(text => element("p", {className: "faint"}, text)),
        ];
    }
}
