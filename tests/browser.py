"""Playwright's JavaScript interface, in real Chromium, for tests that are written in Python."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

# No name resolves, so nothing that a page or the browser itself asks for can leave the machine.
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Remote:
    """An object of Playwright's. Keyword arguments become its last argument, the options."""

    def __init__(self, node, number, path=()):
        self._node, self._number, self._path = node, number, path

    def __getattr__(self, name):
        return Remote(self._node, self._number, (*self._path, name))

    def __call__(self, *values, **options):
        __tracebackhide__ = True
        values = [*values, options] if options else values
        call = {"object": self._number, "path": self._path, "values": values}
        print(json.dumps(call, default=str), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline(), object_hook=self._unpack)
        assert "fault" not in answer, answer["fault"]
        return answer["value"]

    def _unpack(self, value):
        return Remote(self._node, value["$object"]) if "$object" in value else value


@contextmanager
def launch_chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is missing: scripts/packages install test"
    command = ["node", Path(__file__).with_suffix(".mjs")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as node:
        browser = Remote(node, 0).launch(executablePath=program, args=[OFFLINE])
        try:
            yield browser
        finally:
            browser.close()
