// What the reader is looking at lives in the URL's fragment, so that Back, a reload and a link all restore it.
/* exported Address */

// Each is a string, which is empty for the default.
const ADDRESS_PARTS = ["tab", "search", "sort", "fn", "call", "zoom"];

function readAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(ADDRESS_PARTS.map(part => [part, given.get(part) || ""]));
}

class Address {
    // show(parts, hasChanged) brings the page into line with the parts.
    constructor(show) {
        this.show = show;
        this.parts = {};
        this.gesture = null;
        this.isKeyHeld = false;
        this.isUnwritten = false;
        window.addEventListener("popstate", () => this.restore());
        // Browsers refuse to change their history as fast as a key repeats.
        window.addEventListener("keydown", event => this.isKeyHeld = event.repeat, true);
        for (const type of ["keyup", "pointerdown"]) {
            window.addEventListener(type, () => {
                this.isKeyHeld = false;
                this.finishWriting();
            }, true);
        }
    }

    restore() {
        this.gesture = null;
        this.isUnwritten = false;
        this.become(readAddress());
    }

    // Steps that follow each other with the same gesture, such as typing, share one entry in the history.
    go(changes, gesture = null) {
        const parts = {...this.parts, ...changes};
        if (ADDRESS_PARTS.every(part => parts[part] === this.parts[part]))
            return;
        if (!gesture || gesture !== this.gesture) {
            this.finishWriting();
            history.pushState(null, "");
        }
        this.gesture = gesture;
        this.isUnwritten = true;
        this.become(parts);
        if (!this.isKeyHeld)
            this.finishWriting();
    }

    become(parts) {
        const before = this.parts;
        this.parts = parts;
        this.show(parts, (...names) => names.some(name => parts[name] !== before[name]));
    }

    finishWriting() {
        if (this.isUnwritten) {
            const given = Object.entries(this.parts).filter(([, text]) => text);
            history.replaceState(null, "", `#${new URLSearchParams(given)}`);
        }
        this.isUnwritten = false;
    }
}
