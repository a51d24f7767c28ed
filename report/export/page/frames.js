// Where the frames of the flame graph go, and how they are painted. Only paths that are wide enough to see are visited.
/* exported LEVELS_AT_A_TIME, LEVEL_PX, layOutFrames, paintFrame, warmColour, widestFirst */

const LEVEL_PX = 19;
const NARROWEST_PX = 0.5;
const NARROWEST_LABEL_PX = 28;
const LEVELS_AT_A_TIME = 200; // browsers limit the size of a canvas
const ANCESTORS_SHOWN = 4;

function widestFirst(path) {
    if (!path.isSorted)
        path.children.sort((a, b) => b.total_ns - a.total_ns);
    path.isSorted = true;
    return path.children;
}

// Returns the boxes of each level, and whether all the levels fit.
function layOutFrames(zoomed, width) {
    const levels = [];
    for (let path = zoomed.parent; path && levels.length < ANCESTORS_SHOWN; path = path.parent)
        levels.unshift([{path, x: 0, width, isAncestor: true}]);
    const pxPerNs = width / zoomed.total_ns;
    let level = [{path: zoomed, x: 0, width}];
    while (level.length && levels.length < LEVELS_AT_A_TIME) {
        levels.push(level);
        level = level.flatMap(({path, x}) => {
            const boxes = [];
            for (const child of widestFirst(path)) {
                const box = {path: child, x, width: child.total_ns * pxPerNs};
                if (box.width < NARROWEST_PX)
                    break;
                boxes.push(box);
                x += box.width;
            }
            return boxes;
        });
    }
    levels.forEach((boxes, depth) => boxes.forEach(box => Object.assign(box, {depth, y: depth * LEVEL_PX})));
    return {levels, isWhole: !level.length};
}

function warmColour(fn) {
    let hash = 0;
    for (let i = 0; i < fn.short_name.length; i++)
        hash = (Math.imul(hash, 31) + fn.short_name.charCodeAt(i)) >>> 0;
    return `hsl(${14 + hash % 34}, 90%, ${68 + (hash >>> 8) % 12}%)`;
}

function fittingName(context, fn, width) {
    const names = [fn.short_name, fn.class_name, fn.own_name].filter(Boolean);
    return names.find(name => context.measureText(name).width <= width) || names.pop();
}

function paintFrame(context, {path, x, y, width}, {fill, ink, isBold}) {
    context.fillStyle = fill;
    context.fillRect(x, y, width > 2 ? width - 1 : width, LEVEL_PX - 1);
    if (width < NARROWEST_LABEL_PX)
        return;
    context.save();
    context.beginPath();
    context.rect(x, y, width - 4, LEVEL_PX);
    context.clip();
    context.fillStyle = ink;
    if (isBold)
        context.font = `bold ${context.font}`;
    context.fillText(fittingName(context, path.fn, width - 8), x + 4, y + LEVEL_PX / 2);
    context.restore();
}
