// One function: its numbers, how long its calls took, and its callers and callees.
/* global byId, clickableRow, element, fileName, formatCount, formatDuration, formatPathCalls, formatQuantity,
   formatTimeOf, shareCell */
/* exported showDetails */

const NEIGHBOURS_SHOWN = 200;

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

// A histogram is the number of its first bin, and then the calls in each bin. edgesNs[n] is where bin n starts.
function makeHistogram([first, ...counts], edgesNs, title) {
    const edge = i => formatDuration(edgesNs[first + i]);
    const most = Math.max(...counts);
    const bars = counts.map((count, i) => {
        const bar = element("div", {title: `${edge(i)} to ${edge(i + 1)}: ${formatQuantity(count, "call")}`});
        // The one slow call in a million must show.
        bar.style.setProperty("--height", count ? `max(2px, ${100 * count / most}%)` : "0px");
        return bar;
    });
    const axis = [edge(0), "log scale", edge(counts.length)].map(text => element("span", {}, text));
    return [
        element("h3", {}, title),
        element("div", {className: "histogram"}, ...bars),
        element("div", {className: "axis"}, ...axis),
    ];
}

// end is "caller" or "callee": the end of each edge that is not fn.
function makeNeighbours(profile, fn, end, onSelect) {
    const ownEnd = end === "caller" ? "callee" : "caller";
    const edges = profile.edges.filter(edge => edge[ownEnd] === fn);
    edges.sort((a, b) => b.total_ns - a.total_ns || b.calls - a.calls);
    const rows = edges.slice(0, NEIGHBOURS_SHOWN).map(edge => {
        const neighbour = edge[end];
        const time = edge.is_recursive && !edge.total_ns ?
            element("td", {className: "faint", title: "This time is in the outer call"}, "recursive") :
            shareCell(formatTimeOf(edge.callee, edge.total_ns), edge.total_ns,
                      profile.by_cpu ? fn.cpu_total_ns : fn.total_ns);
        const cells = [
            element("td", {className: "name", title: neighbour.name}, neighbour.short_name),
            element("td", {}, formatPathCalls(edge.callee, edge.calls)),
            time,
        ];
        return neighbour === profile.root.fn ? element("tr", {}, ...cells) :
            clickableRow(cells, () => onSelect(neighbour));
    });
    const rest = edges.length - rows.length;
    return [
        element("h3", {}, formatQuantity(edges.length, end)),
        element("table", {id: `${end}s`}, element("tbody", {}, ...rows)),
        element("p", {className: "faint"}, rest ? `and ${formatCount(rest)} more` : ""),
    ];
}

function showDetails(profile, fn, onSelect) {
    const place = [fn.module, fn.file && `${fileName(fn.file)}:${fn.line}`];
    const timed = fn.calls === fn.timed_calls ? "calls" : `only the ${formatQuantity(fn.timed_calls, "timed call")}`;
    byId("details").replaceChildren(
        element("h2", {}, fn.short_name),
        element("p", {id: "full-name", className: "faint"}, fn.name === fn.short_name ? "" : fn.name),
        element("p", {className: "faint", title: fn.file || ""}, place.filter(Boolean).join(" \u00b7 ")),
        element("p", {}, fn.remark || ""),
        makeFacts(fn),
        ...fn.histogram ? makeHistogram(fn.histogram, profile.bin_edges_ns, `Duration of ${timed}`) : [],
        ...makeNeighbours(profile, fn, "caller", onSelect),
        ...makeNeighbours(profile, fn, "callee", onSelect));
    byId("details").scrollTop = 0;
}
