"""Headless Chromium, driven over the DevTools protocol through a pair of pipes."""

import contextlib
import json
import os
import select
import shutil
import subprocess

from . import process

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-pipe"]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageDown": 34, "End": 35, "Home": 36,
             "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


@contextlib.contextmanager
def start(folder):
    """Yields a Browser that keeps its settings in folder."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH"
    flags = [*FLAGS, f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    # Chromium wants the pipes as descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", chromium, *flags, "about:blank"]
    with process.start(command, folder, text=False, errors=None, bufsize=0, stderr=subprocess.DEVNULL) as child:
        yield Browser(child)
        child.communicate(timeout=process.TIME_LIMIT_S)  # it tidies up and ends when its pipe closes


class Browser:
    """One tab. An exception in the page's scripts fails the call during which it is reported."""

    def __init__(self, child):
        self.child = child
        self.unread = b""
        self.session = {}
        self.last_id = 0
        self.requests = []
        self.has_loaded = False
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.send(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.child.stdout], [], [], process.TIME_LIMIT_S)[0], "Chromium does not answer"
            more = self.child.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message
        if message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self.has_loaded |= message.get("method") == "Page.loadEventFired"
        return message

    def send(self, method, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters} | self.session
        self.child.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self.last_id:
            pass
        assert "result" in message, message
        return message["result"]

    def _load(self, method, **parameters):
        self.has_loaded = False
        self.send(method, **parameters)
        while not self.has_loaded:
            self._receive()

    def open(self, path, fragment="", width=1400, height=900, scheme="light"):
        """Loads the page afresh, with no history behind it."""
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        for url in ("about:blank", path.as_uri() + fragment):
            self.requests = []
            self._load("Page.navigate", url=url)
        self.send("Page.resetNavigationHistory")

    def reload(self):
        self._load("Page.reload")

    def back(self):
        self.evaluate("new Promise(done => { addEventListener('popstate', () => done()); history.back(); })")

    def evaluate(self, script):
        answer = self.send("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"Array.from(document.querySelectorAll({json.dumps(selector)}), e => e.textContent)")

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def box(self, selector):
        """left, top, right, bottom, width and height, in the window."""
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def point(self, x, y):
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, selector, x=5, y=5):
        """Clicks with the mouse, this many pixels from the element's top left corner."""
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=box["x"] + x, y=box["y"] + y, button="left",
                      clickCount=1)

    def type(self, selector, text):
        self.click(selector)
        self.send("Input.insertText", text=text)

    def press(self, *keys):
        """Each is a character, or a name in KEY_CODES."""
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            code = KEY_CODES.get(key, 0)
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code)
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)
