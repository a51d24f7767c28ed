// Numbers as people read them, and elements. Text from the trace only ever enters the page as text nodes.
/* exported breakable, byId, element, fileName, formatCount, formatDuration, formatPathCalls, formatPathTime,
   formatPercent, formatQuantity, formatTimeOf, nameCell, shareCell */

const LONGEST_TITLE = 400;

const formatCount = new Intl.NumberFormat("en-US").format;

function formatQuantity(count, one, many = `${one}s`) {
    return `${formatCount(count)} ${count === 1 ? one : many}`;
}

function formatDuration(ns) {
    if (ns < 999.5)
        return `${Math.round(ns)} ns`;
    const [unit, unitNs] = [["\u00b5s", 1e3], ["ms", 1e6]].find(([, size]) => ns < 999.5 * size) || ["s", 1e9];
    const amount = ns / unitNs;
    return `${amount < 100 ? amount.toPrecision(3) : formatCount(Math.round(amount))} ${unit}`;
}

// A self time or total of a function.
function formatTimeOf(fn, ns) {
    return `${fn.is_estimate ? "~" : ""}${formatDuration(ns)}`;
}

// The time of a function on a path, or from a caller.
function formatPathTime(fn, ns) {
    return `${fn.has_samples ? "~" : ""}${formatDuration(ns)}`;
}

// Only the timed calls of a function are known to be on a path, or from a caller.
function formatPathCalls(fn, calls) {
    if (!fn.has_samples && fn.calls === fn.timed_calls)
        return formatQuantity(calls, "call");
    return calls ? `${formatCount(calls)}+ calls` : "not timed";
}

function formatPercent(part, whole) {
    return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

function fileName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

function byId(id) {
    return document.getElementById(id);
}

function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

// A cell with a bar behind its text.
function shareCell(text, part, whole) {
    const share = formatPercent(part, whole);
    const cell = element("td", {className: "share", title: share}, text);
    cell.style.setProperty("--share", share);
    return cell;
}

// Lets a line break after each scope of a name.
function breakable(name) {
    return name.split(/(?<=::)/).flatMap((piece, i) => i ? [element("wbr", {}), piece] : [piece]);
}

// The name is never cut. The remark gets what room is left.
function nameCell(fn, remark) {
    const name = fn.name.length > LONGEST_TITLE ? `${fn.name.slice(0, LONGEST_TITLE)}\u2026` : fn.name;
    return element("td", {className: "name", title: remark ? `${name}\n${remark}` : name},
                   element("div", {}, element("span", {}, ...breakable(fn.short_name)),
                           element("i", {}, remark || "")));
}
