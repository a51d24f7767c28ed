// Fills in the page, and ties its parts together.
/* global FlameGraph, FunctionTable, byId, element, fileName, formatCount, formatDuration, formatQuantity,
   readProfile, showDetails */

function showSummary(profile) {
    document.title = `${profile.program} \u2013 calltime`;
    byId("title").textContent = profile.program;
    byId("summary").textContent = [
        `ran for ${formatDuration(profile.duration_ns)}`,
        `${formatDuration(profile.root.total_ns)} ${profile.by_cpu ? "of CPU time " : ""}in functions` +
            (profile.threads > 1 ? ", summed over threads" : ""),
        formatQuantity(profile.calls, "call"),
        ...profile.is_partial ? ["only a selected part of the trace"] :
            [formatQuantity(profile.threads, "thread"), formatQuantity(profile.processes, "process", "processes")],
    ].join(" \u00b7 ");
    for (const warning of profile.warnings)
        byId("findings").append(element("li", {className: "warning"}, `Warning: ${warning}`));
    for (const note of profile.notes)
        byId("findings").append(element("li", {}, `Note: ${note}`));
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

// Returns the functions that fit every word, or null for no words. A word is part of a name, or the whole file
// name of a module or source.
function search(functions, query) {
    const words = query.toLowerCase().split(" ").filter(Boolean);
    if (!words.length)
        return null;
    return new Set(functions.filter(fn => {
        const [name, module, source] = [fn.name, fn.module, fn.file].map(text => (text || "").toLowerCase());
        return words.every(word => name.includes(word) || word === module || word === fileName(source));
    }));
}

function main() {
    const profile = readProfile(byId("profile").textContent);
    showSummary(profile);
    const table = new FunctionTable(profile, select);
    const flame = new FlameGraph(profile.root, select);

    function select(fn) {
        table.select(fn);
        flame.select(fn);
        showDetails(profile, fn, select);
    }

    byId("search").oninput = () => {
        const matches = search(profile.functions, byId("search").value);
        table.showOnly(matches);
        flame.highlight(matches);
    };
    byId("show-health").onclick = () => showHealth(profile.health);
    document.onkeydown = event => {
        if (event.target === byId("search") || byId("health").open)
            return;
        if (event.key === "Escape")
            flame.zoom(profile.root);
        if (event.key === "/") {
            event.preventDefault();
            byId("search").select();
        }
    };
    if (table.shown.length)
        select(table.shown[0]);
}

main();
