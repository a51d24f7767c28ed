// The table of functions. Rows are made as they are scrolled to, so its speed does not depend on their number.
/* global byId, clickableRow, element, formatCount, formatDuration, formatTimeOf, shareCell */
/* exported FunctionTable */

const ROWS_AT_A_TIME = 100;

const TABLE_COLUMNS = [
    {key: "short_name", heading: "function", help: "The function's name"},
    {key: "self_ns", heading: "self", help: "Total, less the time of callees; ~ is from samples", hasBar: true},
    {key: "total_ns", heading: "total", help: "From entry to exit, with recursion counted once", hasBar: true},
    {key: "cpu_self_ns", heading: "self CPU", help: "The part of self for which the thread was running"},
    {key: "calls", heading: "calls", help: "Timed calls, and those that were only counted"},
    {key: "p50_ns", heading: "median", help: "Half of the calls took no longer"},
    {key: "p99_ns", heading: "p99", help: "99% of the calls took no longer"},
    {key: "max_ns", heading: "max", help: "The longest call"},
];

// For --weight cpu. In both lists, the table starts sorted by the column after the name.
const CPU_COLUMNS = [
    TABLE_COLUMNS[0],
    {...TABLE_COLUMNS[3], hasBar: true},
    {key: "cpu_total_ns", heading: "total CPU", help: "The part of the total spent running", hasBar: true},
    {...TABLE_COLUMNS[1], hasBar: false},
    ...TABLE_COLUMNS.slice(4),
];

class FunctionTable {
    constructor(profile, onSelect) {
        this.profile = profile;
        this.onSelect = onSelect;
        const columns = profile.by_cpu ? CPU_COLUMNS : TABLE_COLUMNS;
        this.columns = columns.filter(({key}) => profile.functions.some(fn => fn[key] !== null));
        this.sorted = profile.functions;
        this.matches = null;
        this.selected = null;
        this.body = byId("functions").tBodies[0];
        this.scroller = byId("table-scroller");
        this.scroller.onscroll = () => {
            if (this.scroller.scrollTop + 2 * this.scroller.clientHeight > this.scroller.scrollHeight)
                this.addRows();
        };
        this.sortBy(columns[1].key);
    }

    // Names rise and amounts fall, until the same column is chosen again.
    sortBy(key) {
        this.rises = key === this.sortKey ? !this.rises : key === "short_name";
        this.sortKey = key;
        const sign = this.rises ? 1 : -1;
        const keyed = this.sorted.map(fn => ({fn, value: fn[key]}));
        keyed.sort(({value: a}, {value: b}) =>
            a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b)));
        this.sorted = keyed.map(({fn}) => fn);
        byId("functions").tHead.rows[0].replaceChildren(...this.columns.map(column => this.makeHeading(column)));
        this.restart();
    }

    // Takes a Set of functions, or null for all.
    showOnly(matches) {
        this.matches = matches;
        this.restart();
    }

    select(fn) {
        this.selected = fn;
        Array.from(this.body.rows).forEach((row, i) => row.classList.toggle("selected", this.shown[i] === fn));
    }

    restart() {
        this.shown = this.matches ? this.sorted.filter(fn => this.matches.has(fn)) : this.sorted;
        const all = formatCount(this.sorted.length);
        byId("table-status").textContent = this.matches ? `${formatCount(this.shown.length)} of ${all}` : all;
        this.body.replaceChildren();
        this.scroller.scrollTop = 0;
        this.addRows();
    }

    addRows() {
        const first = this.body.rows.length;
        for (const fn of this.shown.slice(first, first + ROWS_AT_A_TIME)) {
            const row = clickableRow(this.columns.map(column => this.makeCell(column, fn)), () => this.onSelect(fn));
            row.classList.toggle("selected", fn === this.selected);
            this.body.append(row);
        }
    }

    makeHeading({key, heading, help}) {
        const className = key === "short_name" ? "name" : "";
        const onclick = () => this.sortBy(key);
        const cell = element("th", {className, title: help, onclick}, element("button", {}, heading));
        if (key === this.sortKey)
            cell.setAttribute("aria-sort", this.rises ? "ascending" : "descending");
        return cell;
    }

    makeCell({key, hasBar}, fn) {
        const value = fn[key];
        if (key === "short_name") {
            const remark = element("span", {className: "faint"}, fn.remark || "");
            return element("td", {className: "name", title: `${fn.name}\n${remark.textContent}`}, value, remark);
        }
        if (value === null)
            return element("td", {});
        const text = key === "calls" ? formatCount(value) :
            /self|total/.test(key) ? formatTimeOf(fn, value) : formatDuration(value);
        return hasBar ? shareCell(text, value, this.profile.root.total_ns) : element("td", {}, text);
    }
}
