"""Debian's Firefox and WebKit, which Playwright cannot drive: it needs builds of its own.

Both take WebDriver's commands. WebKitWebDriver takes them over HTTP, and Firefox over its Marionette
socket, since Debian has no geckodriver to translate.
"""

import json
import socket
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from tests.browser.integrations.programs import program, serving
from tests.support import TIMEOUT, free_port

LEFT = "\ue012"  # The arrow key.


class Browser:
    def __init__(self, send):
        self._send = send

    def open(self, url):
        self._send("Navigate", {"url": url})

    def evaluate(self, expression):
        return self._send("ExecuteScript", {"script": f"return {expression}", "args": []})

    def click(self, expression):
        """Clicks, with the mouse, the element that the expression gives."""
        box = self.evaluate(f"{expression}.getBoundingClientRect().toJSON()")
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _perform(self, kind, actions):
        self._send("PerformActions", {"actions": [{"type": kind, "id": kind, "actions": actions}]})


@contextmanager
def firefox(folder: Path):
    port = free_port()
    (folder / "user.js").write_text(f'user_pref("marionette.port", {port});')
    command = [program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", folder]
    with (
        serving(command, port, HOME=str(folder)),
        socket.create_connection(("127.0.0.1", port), 3 * TIMEOUT) as link,
        link.makefile("rb") as replies,
    ):

        def receive():
            length = b"".join(iter(lambda: replies.read(1).strip(b":"), b""))
            return json.loads(replies.read(int(length)))

        def send(name, params):
            packet = json.dumps([0, 1, f"WebDriver:{name}", params]).encode()
            link.sendall(b"%d:%b" % (len(packet), packet))
            _, _, error, result = receive()
            assert not error, error
            return result.get("value")

        receive()  # Its greeting.
        send("NewSession", {})
        yield Browser(send)


@contextmanager
def webkit(folder: Path):
    port = free_port()
    command = [program("xvfb-run"), "--auto-servernum", program("WebKitWebDriver"), f"--port={port}"]
    paths = {"Navigate": "url", "ExecuteScript": "execute/sync", "PerformActions": "actions"}
    with (
        serving(command, port, HOME=str(folder), TMPDIR=str(folder)),
        closing(HTTPConnection("127.0.0.1", port, timeout=3 * TIMEOUT)) as link,
    ):

        def post(path, params):
            link.request("POST", path, json.dumps(params))
            response = link.getresponse()
            value = json.load(response)["value"]
            assert response.status == 200, value
            return value

        session = post("/session", {"capabilities": {}})["sessionId"]
        yield Browser(lambda name, params: post(f"/session/{session}/{paths[name]}", params))
