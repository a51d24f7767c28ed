// Finds functions by the names that the page or the command line shows for them.
/* global fileName */
/* exported search */

// What shortening puts in the place of scopes and arguments.
const LEFT_OUT = /^\.\.\.::|<\.\.\.>|\(\.\.\.\)/g;

function shownSpellings(fn) {
    if (!fn.spellings) {
        const lean = fn.lean_name || fn.name;
        const others = [lean, lean.replace(/<[^<>]*>/g, ""), fn.class_name || ""];
        fn.spellings = (lean === fn.short_name && !fn.class_name ? lean : [fn.short_name, ...others].join(" "))
            .toLowerCase();
    }
    return fn.spellings;
}

function fitting(functions, words, spellingsOf) {
    const forms = words.map(word => [word, word.replace(LEFT_OUT, "") || word]);
    const placesNamed = new Map();
    const isPlace = (path, word) => {
        if (!placesNamed.has(path))
            placesNamed.set(path, fileName(path || "").toLowerCase());
        return placesNamed.get(path) === word;
    };
    return functions.filter(fn => {
        const spellings = spellingsOf(fn);
        return forms.every(([word, bare]) => spellings.includes(word) || spellings.includes(bare) ||
            isPlace(fn.module, word) || isPlace(fn.file, word));
    });
}

// Returns the Set of functions that fit every word, or null for no words. A word is part of a name, or the whole file
// name of a module or source. Arguments that the page hides are tried last, and only if the query has a bracket.
function search(functions, query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length)
        return null;
    const found = fitting(functions, words, shownSpellings);
    if (found.length || !/[<(]/.test(query))
        return new Set(found);
    const unbracketed = words.map(word => word.replace(/^[<(]/, ""));
    return new Set(fitting(functions, unbracketed, fn => `${shownSpellings(fn)} ${fn.name.toLowerCase()}`));
}
