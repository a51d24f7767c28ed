// How long the timed calls of one function took.
/* global element, formatDuration, formatQuantity */
/* exported makeHistogram */

// A line across the bars. Its label goes on the side that has more room.
function makeMark(name, ns, edgesNs) {
    const bins = edgesNs.length - 1;
    const bin = Math.max(0, edgesNs.findIndex(edgeNs => edgeNs > ns) - 1);
    const place = (bin + (ns - edgesNs[bin]) / (edgesNs[bin + 1] - edgesNs[bin])) / bins;
    const mark = element("p", {className: `mark ${name} ${place > 0.5 ? "late" : "early"}`},
                         `${name} ${formatDuration(ns)}`);
    mark.style.setProperty("--place", `${100 * place}%`);
    return mark;
}

// A histogram is two percentiles, the number of its first bin, and then the calls in each bin. Bin n starts at
// allEdgesNs[n].
function makeHistogram([medianNs, p99Ns, first, ...counts], allEdgesNs) {
    const edgesNs = allEdgesNs.slice(first, first + counts.length + 1);
    const edge = i => formatDuration(edgesNs[i]);
    const most = Math.max(...counts);
    const bars = counts.map((count, i) => {
        const bar = element("div", {title: `${edge(i)} to ${edge(i + 1)}: ${formatQuantity(count, "call")}`});
        // The one slow call in a million must show.
        bar.style.setProperty("--height", count ? `max(2px, ${100 * count / most}%)` : "0px");
        return bar;
    });
    const marks = [makeMark("median", medianNs, edgesNs), makeMark("p99", p99Ns, edgesNs)];
    const axis = [edge(0), "log scale", edge(counts.length)].map(text => element("span", {}, text));
    return [element("div", {className: "histogram"}, ...bars, ...marks), element("div", {className: "axis"}, ...axis)];
}
