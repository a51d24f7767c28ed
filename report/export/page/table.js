// The table of functions.
/* global Rows, byId, element, formatCount, formatDuration, formatQuantity, formatTimeOf, nameCell, shareCell */
/* exported FunctionTable */

// A narrow table leaves out the minor columns.
const TABLE_COLUMNS = [
    {key: "short_name", heading: "function", help: "The function's name"},
    {key: "self_ns", heading: "self", help: "Total, less the time of callees; ~ is from samples", hasBar: true},
    {key: "total_ns", heading: "total", help: "From entry to exit, with recursion counted once", hasBar: true},
    {key: "cpu_self_ns", heading: "self CPU", help: "The part of self for which the thread was running", isMinor: true},
    {key: "calls", heading: "calls", help: "Timed calls, and those that were only counted"},
    {key: "p50_ns", heading: "median", help: "Half of the calls took no longer", isMinor: true},
    {key: "p99_ns", heading: "p99", help: "99% of the calls took no longer", isMinor: true},
    {key: "max_ns", heading: "max", help: "The longest call"},
];

// For --weight cpu. In both lists, the table starts sorted by the column after the name.
const CPU_COLUMNS = [
    TABLE_COLUMNS[0],
    {...TABLE_COLUMNS[3], hasBar: true, isMinor: false},
    {key: "cpu_total_ns", heading: "total CPU", help: "The part of the total spent running", hasBar: true},
    {...TABLE_COLUMNS[1], hasBar: false, isMinor: true},
    ...TABLE_COLUMNS.slice(4),
];

// The end of a remark that a ~ already tells. The details have it.
const COUNTED_CALLS = /(^|, )[\d,]+ (throttled|not timed)$/;

class FunctionTable {
    constructor(profile, actions) {
        this.profile = profile;
        const columns = profile.by_cpu ? CPU_COLUMNS : TABLE_COLUMNS;
        this.usualColumn = columns[1];
        const {key: usualKey} = this.usualColumn;
        this.hottest = profile.functions.reduce((most, fn) => fn[usualKey] > most[usualKey] ? fn : most,
                                                profile.functions[0]);
        this.columns = columns.filter(({key}) => profile.functions.some(fn => fn[key] !== null));
        this.rows = new Rows(byId("functions").tBodies[0], {
            scroller: byId("table-scroller"),
            makeCells: fn => this.columns.map(column => this.makeCell(column, fn)),
            onMove: fn => actions.select(fn, "moving"),
            onClick: fn => actions.select(fn),
            onEnter: fn => actions.enter(fn),
        });
        this.headings = this.columns.map(column => {
            const onclick = () => actions.sort(column.key + (column === this.column && !this.isReversed ? "-" : ""));
            return element("th", {title: column.help, onclick}, element("button", {}, column.heading));
        });
        byId("functions").tHead.rows[0].append(...this.headings);
    }

    // Takes a column's key. Names rise and amounts fall, unless a "-" follows it.
    sortBy(order) {
        this.column = this.columns.find(({key}) => [key, `${key}-`].includes(order)) || this.usualColumn;
        const {key} = this.column;
        this.isReversed = order === `${key}-`;
        const sign = (key === "short_name") === this.isReversed ? -1 : 1;
        const keyed = this.profile.functions.map(fn => ({fn, value: fn[key]}));
        keyed.sort(({value: a}, {value: b}) =>
            a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b)));
        this.sorted = keyed.map(({fn}) => fn);
        this.columns.forEach((column, i) => {
            this.headings[i].className = column.key === "short_name" ? "name" : this.classOf(column);
            this.headings[i].ariaSort = column === this.column ? (sign > 0 ? "ascending" : "descending") : null;
        });
    }

    // Takes a Set of functions, or null for all.
    showOnly(matches) {
        this.matches = matches;
        this.rows.show(matches ? this.sorted.filter(fn => matches.has(fn)) : this.sorted);
        byId("no-matches").hidden = !matches || matches.size > 0;
    }

    get status() {
        const all = formatQuantity(this.sorted.length, "function");
        return this.matches ? `${formatCount(this.matches.size)} of ${all}` : all;
    }

    focus() {
        return this.rows.focus();
    }

    classOf(column) {
        return column.isMinor && column !== this.column ? "minor" : "";
    }

    makeCell(column, fn) {
        const {key, hasBar} = column;
        const value = fn[key];
        if (key === "short_name")
            return nameCell(fn, fn.is_estimate && fn.remark ? fn.remark.replace(COUNTED_CALLS, "") : fn.remark);
        const text = value === null ? "" : key === "calls" ? formatCount(value) :
            /self|total/.test(key) ? formatTimeOf(fn, value) : formatDuration(value);
        return hasBar ? shareCell(text, value, this.profile.root.total_ns) :
            element("td", {className: this.classOf(column)}, text);
    }
}
