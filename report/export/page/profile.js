// Unpacks what report/export/html.c wrote, and links functions, edges and paths to each other.
/* exported readProfile */

// Lets the cells of each row be reached by name. Copying them into objects is several times slower.
function unpack({columns, rows}) {
    class Row {
        constructor(cells) {
            this.cells = cells;
        }
    }
    columns.forEach((name, i) => Object.defineProperty(Row.prototype, name, {
        get() {
            return this.cells[i];
        },
        set(value) {
            this.cells[i] = value;
        },
    }));
    return rows.map(cells => new Row(cells));
}

// Paths come after their parents.
function linkPaths(paths, functions) {
    paths.forEach((path, index) => {
        path.index = index;
        path.fn = functions[path.fn];
        path.parent = index ? paths[path.parent] : null;
        path.children = [];
        if (path.parent)
            path.parent.children.push(path);
    });
    return paths;
}

function linkView(view, functions) {
    const list = unpack(view.list);
    for (const row of list)
        row.fn = functions[row.fn];
    return {...view, list};
}

// Turns the lists into arrays of records, and adds root and named(). Only listed functions have numbers.
function readProfile(json) {
    const profile = JSON.parse(json);
    const rows = unpack(profile.functions);
    const functions = rows.filter(fn => fn.calls || fn.total_ns);
    const edges = unpack(profile.edges);
    for (const edge of edges) {
        edge.caller = rows[edge.caller];
        edge.callee = rows[edge.callee];
    }
    const paths = linkPaths(unpack(profile.paths), rows);
    let byName;
    return Object.assign(profile, {
        functions,
        edges,
        paths,
        root: paths[0],
        health: unpack(profile.health),
        slowest: linkView(profile.slowest, rows),
        source: linkView(profile.source, rows),
        named(shortName) {
            byName = byName || new Map(functions.map(fn => [fn.short_name, fn]));
            return byName.get(shortName);
        },
    });
}
