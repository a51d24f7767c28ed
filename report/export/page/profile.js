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

// Returns the root. Paths come after their parents.
function linkPaths(paths, functions) {
    for (const path of paths) {
        path.fn = functions[path.fn];
        path.parent = path === paths[0] ? null : paths[path.parent];
        path.children = [];
        if (path.parent)
            path.parent.children.push(path);
    }
    return paths[0];
}

// Adds root, and turns functions, edges and health into arrays of records. Only listed functions have numbers.
function readProfile(json) {
    const profile = JSON.parse(json);
    const functions = unpack(profile.functions);
    const edges = unpack(profile.edges);
    for (const edge of edges) {
        edge.caller = functions[edge.caller];
        edge.callee = functions[edge.callee];
    }
    return Object.assign(profile, {
        functions: functions.filter(fn => fn.calls || fn.total_ns),
        edges,
        health: unpack(profile.health),
        root: linkPaths(unpack(profile.paths), functions),
        paths: null,
    });
}
