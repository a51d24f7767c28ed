// The body of a table that the mouse and the keyboard can both use. It is one stop for Tab, and arrows move within it.
// Rows are made as they are scrolled to, so its speed does not depend on their number.
/* global element */
/* exported Rows */

const ROWS_AT_A_TIME = 100;
const ROWS_IN_A_PAGE = 10;

class Rows {
    // makeCells(item, isSelected) fills a row. onMove(item) follows the arrow keys, onClick(item) the mouse, and
    // onEnter(item) the Enter key. Without a scroller, all the rows are made at once.
    constructor(body, {scroller, makeCells, onMove = () => {}, onClick, onEnter = onClick}) {
        Object.assign(this, {body, scroller, makeCells, onMove, onClick, onEnter});
        this.items = [];
        this.first = 0; // the index of the first item that has a row
        this.selected = null;
        body.onkeydown = event => this.handleKey(event);
        if (scroller)
            scroller.onscroll = () => this.grow();
    }

    show(items) {
        this.items = items;
        this.keepFocus(() => this.restartAt(0));
    }

    // Marks the item's row, and brings it into view.
    select(item) {
        const before = this.selected;
        this.selected = item;
        this.keepFocus(() => {
            for (const index of [before, item].map(changed => this.items.indexOf(changed))) {
                if (this.rowAt(index))
                    this.rowAt(index).replaceWith(this.makeRow(index));
            }
            this.reveal(Math.max(0, this.items.indexOf(item)));
        });
    }

    // Returns false if there are no rows.
    focus() {
        const row = this.reveal(Math.max(0, this.items.indexOf(this.selected)));
        if (row)
            row.focus();
        return Boolean(row);
    }

    keepFocus(change) {
        const hadFocus = this.body.contains(document.activeElement);
        change();
        if (hadFocus)
            this.focus();
    }

    rowAt(index) {
        return index < this.first ? undefined : this.body.rows[index - this.first];
    }

    makeRow(index) {
        const item = this.items[index];
        const isSelected = item === this.selected;
        const properties = {tabIndex: -1, className: isSelected ? "selected" : "", onclick: () => this.onClick(item)};
        return element("tr", properties, ...this.makeCells(item, isSelected));
    }

    makeRows(first, end) {
        return this.items.slice(first, end).map((_, i) => this.makeRow(first + i));
    }

    restartAt(first) {
        this.first = first;
        this.body.replaceChildren(...this.makeRows(first, this.scroller ? first + ROWS_AT_A_TIME : undefined));
        if (this.scroller)
            this.scroller.scrollTop = 0;
        this.makeTabStop(this.body.rows[0]);
    }

    makeTabStop(row) {
        if (this.tabStop)
            this.tabStop.tabIndex = -1;
        this.tabStop = row;
        if (row)
            row.tabIndex = 0;
    }

    reveal(index) {
        const isFar = !this.rowAt(index);
        if (isFar)
            this.restartAt(Math.max(0, index - ROWS_AT_A_TIME / 2));
        const row = this.rowAt(index);
        this.makeTabStop(row);
        if (row)
            row.scrollIntoView({block: isFar ? "center" : "nearest"});
        return row;
    }

    grow() {
        const {scroller, body} = this;
        const end = this.first + body.rows.length;
        if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight)
            body.append(...this.makeRows(end, end + ROWS_AT_A_TIME));
        if (this.first && scroller.scrollTop < scroller.clientHeight) {
            const [first, heightBefore] = [Math.max(0, this.first - ROWS_AT_A_TIME), scroller.scrollHeight];
            body.prepend(...this.makeRows(first, this.first));
            this.first = first;
            scroller.scrollTop += scroller.scrollHeight - heightBefore;
        }
    }

    handleKey(event) {
        if (event.target.parentNode !== this.body || event.altKey || event.ctrlKey || event.metaKey)
            return;
        const index = this.first + event.target.sectionRowIndex;
        const step = {
            ArrowUp: -1, ArrowDown: 1, PageUp: -ROWS_IN_A_PAGE, PageDown: ROWS_IN_A_PAGE,
            Home: -Infinity, End: Infinity,
        }[event.key];
        if (step) {
            const next = Math.max(0, Math.min(index + step, this.items.length - 1));
            this.reveal(next).focus();
            this.onMove(this.items[next]);
        } else if (event.key === "Enter") {
            this.onEnter(this.items[index]);
        } else {
            return;
        }
        event.preventDefault();
    }
}
