"""Headless Chromium on one local page, driven through its DevTools pipe."""

import base64
import io
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from select import select

import numpy as np
import pytest
from PIL import Image

CHROMIUM = shutil.which("chromium")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on PATH")
FLAGS = [
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-quic"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),  # WebGL without a GPU
    "--host-resolver-rules=MAP * ~NOTFOUND",  # so it can reach no host
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


class Browser:
    def __init__(self, process):
        self.process, self.events, self.unread, self.session = process, [], b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Network", "Runtime", "Log":
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def receive(self):
        while b"\0" not in self.unread:
            assert select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            more = self.process.stdout.read(2**20)
            assert more, "Chromium has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width, height):
        size = dict(width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        options = dict(returnByValue=True, awaitPromise=True)
        return self.send("Runtime.evaluate", expression=expression, **options)["result"].get(
            "value"
        )

    def drag(self, start, end, button="left"):
        for kind, (x, y) in ("Pressed", start), ("Moved", end), ("Released", end):
            event = dict(type=f"mouse{kind}", x=x, y=y, button=button, clickCount=1)
            self.send("Input.dispatchMouseEvent", **event)

    def click(self, selector):
        box = self.evaluate(
            f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()"
        )
        self.drag(*[(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)] * 2)

    def touch(self, start, end):
        """Each is a list of the fingers' places."""
        for kind, places in ("Start", start), ("Move", end), ("End", []):
            fingers = [dict(id=finger, x=x, y=y) for finger, (x, y) in enumerate(places)]
            self.send("Input.dispatchTouchEvent", type=f"touch{kind}", touchPoints=fingers)

    def screenshot(self):
        self.evaluate("new Promise(requestAnimationFrame)")
        data = base64.b64decode(self.send("Page.captureScreenshot")["data"])
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


@contextmanager
def browser(profile):
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *FLAGS]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    with subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
