// The lines of the selected function, as --view source gives them.
/* global byId, element, formatDuration, formatPercent, formatQuantity, shareCell */
/* exported SourceLines */

// The rows that complete a function's self time.
const LINELESS = {
    "no line": "sampled, but at no known line",
    "not sampled": "not sampled",
    "waiting": "waiting, which has no line",
};

function sumOf(lines, key) {
    return lines.reduce((sum, line) => sum + line[key], 0);
}

class SourceLines {
    constructor({source}, actions) {
        this.actions = actions;
        this.linesOf = new Map();
        for (const line of source.list) {
            if (!this.linesOf.has(line.fn))
                this.linesOf.set(line.fn, []);
            this.linesOf.get(line.fn).push(line);
        }
        byId("source-notes").append(...source.notes.map(note => element("li", {}, `Note: ${note}`)));
        byId("no-text").hidden = Boolean(source.embeds_text);
    }

    has(fn) {
        return (this.linesOf.get(fn) || []).some(line => line.kind === "line");
    }

    show(fn) {
        const lines = this.linesOf.get(fn) || [];
        const hadFocus = byId("source-scroller").contains(document.activeElement);
        this.status = lines.length ?
            `${fn.short_name}, from ${formatQuantity(sumOf(lines, "samples"), "sample")}` : "";
        const table = byId("source");
        table.hidden = !lines.length;
        table.classList.toggle("has-inlined", lines.some(line => line.inlined_ns));
        table.tBodies[0].replaceWith(this.makeBody(lines));
        byId("no-lines").replaceChildren(...this.has(fn) ? [] : this.makeChoice(fn));
        byId("source-scroller").scrollTop = 0;
        const hottest = table.querySelector(".hottest");
        if (hottest)
            hottest.scrollIntoView({block: "center"});
        if (hadFocus)
            this.focus();
    }

    focus() {
        byId("source-scroller").focus();
        return true;
    }

    makeChoice(fn) {
        const others = Array.from(this.linesOf.keys()).filter(other => this.has(other));
        const links = others.map(other => element("li", {},
            element("button", {className: "link", onclick: () => this.actions.select(other)}, other.short_name)));
        const lead = `The page has no lines${fn ? ` for ${fn.short_name}` : ""}.`;
        return [element("p", {}, others.length ? `${lead} It has them for the functions that ran most:` : lead),
                element("ul", {}, ...links)];
    }

    makeBody(lines) {
        const wholeNs = sumOf(lines, "self_ns");
        const heatOf = line => line.kind === "line" ? line.self_ns + line.inlined_ns : 0;
        const mostNs = lines.reduce((most, line) => Math.max(most, heatOf(line)), 0);
        const body = element("tbody", {});
        for (const line of lines) {
            if (line.file) {
                const inlined = line.inlined_function ? `${line.inlined_function}, inlined from ` : "";
                body.append(element("tr", {className: "heading"}, element("td", {colSpan: 5}, inlined + line.file)));
            }
            const time = ns => ns ? formatDuration(ns) : "";
            body.append(element(
                "tr", {className: mostNs && heatOf(line) === mostNs ? "hottest" : ""},
                element("td", {}, time(line.self_ns)),
                shareCell(line.self_ns ? formatPercent(line.self_ns, wholeNs) : "", line.self_ns, wholeNs),
                element("td", {className: "inlined"}, time(line.inlined_ns)),
                element("td", {className: "faint"}, line.line === null ? "" : line.line),
                element("td", {className: "text"}, element("code", {}, line.text || ""),
                        element("i", {}, [LINELESS[line.kind], line.library].filter(Boolean).join(": ")))));
        }
        return body;
    }
}
