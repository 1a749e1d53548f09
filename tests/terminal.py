"""A terminal for tests: a pty, and an emulator that says what a user would see on it."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

import pyte

# The type of terminal that pyte emulates, and its keys.
TERM = "linux"
UP, DOWN, RIGHT, LEFT, END = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[4~"
ENTER, ESCAPE, CTRL_C, CTRL_Z, STOP_TYPING = "\r", "\x1b", "\x03", "\x1a", "\x1d"
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h\x1b[?0c"


class Terminal:
    def __init__(self, columns=100, lines=24):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(columns, lines)
        self.stream = pyte.ByteStream(self.screen)
        self.received = bytearray()
        self.emulates = True  # which is slow for a flood
        self.resize(columns, lines)
        self.first_modes = termios.tcgetattr(self.slave)

    def streams(self, **others):
        """Arguments for Popen that make this the controlling terminal of a new session."""

        def take_control():
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

        own = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        return own | others | {"preexec_fn": take_control}

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def press(self, *keys):
        os.write(self.master, "".join(keys).encode())

    def _take_output(self):
        """Until there is a lull, so that a picture is seldom judged half drawn."""
        deadline = time.monotonic() + 0.5
        while select.select([self.master], [], [], 0.02)[0] and time.monotonic() < deadline:
            data = os.read(self.master, 1 << 16)
            self.received += data
            if self.emulates:
                self.stream.feed(data)

    def cells(self, line):
        """The second cell of a wide character is empty."""
        return [self.screen.buffer[line][x].data for x in range(self.screen.columns)]

    @property
    def lines(self):
        return ["".join(self.cells(line)).rstrip() for line in range(self.screen.lines)]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        """The line that is highlighted from edge to edge, or an empty one."""
        for number, line in enumerate(self.lines):
            edges = [self.screen.buffer[number][x] for x in (0, self.screen.columns - 1)]
            if all(cell.reverse or cell.bg != "default" for cell in edges):
                return line
        return ""

    @property
    def after_screen(self):
        """What was written since the screen was last given up."""
        return self.received.rpartition(SHOW_CURSOR)[2].decode(errors="replace").replace("\r", "")

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while True:
            self._take_output()
            if outcome := condition():
                return outcome
            assert time.monotonic() < deadline, f"waited in vain, with this in sight:\n{self.text}"

    def wait_for(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.text, re.MULTILINE))

    def wait_for_selection(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.selected))

    def assert_restored(self):
        assert termios.tcgetattr(self.slave) == self.first_modes
        assert self.received.rfind(SHOW_CURSOR) >= self.received.rfind(HIDE_CURSOR)

    def finish(self, process, status=0):
        """Waits for the process to exit with that status, and to leave the terminal as it was."""
        self.wait_until(lambda: process.poll() is not None)
        self._take_output()
        assert process.returncode == status, self.after_screen
        self.assert_restored()

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def close(self):
        os.close(self.slave)
        if self.master is not None:
            self.hang_up()
