"""The process that records one run. Its orders are described in src/debug/recorder.h."""

import os
import subprocess
from contextlib import suppress
from typing import NamedTuple

from .tool import DWELL, Failure


class Progress(NamedTuple):
    elapsed_ns: int = 0
    cpu_ns: int = 0
    path: str = ""  # of the result, once there is one


class Recorder:
    """After a Failure it is gone."""

    def __init__(self, ticket_path: str, arguments: list[str]) -> None:
        self.folder = os.getcwd()
        # In a session of its own, it does not get the Ctrl-C that is meant for the program.
        self._process = subprocess.Popen(
            [DWELL, "debug-recorder", ticket_path, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._await_answer()

    def order(self, word: str, first: int = 0, second: int = 0) -> Progress:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{word} {first} {second}\n".encode())
        return self._await_answer()

    def close(self) -> None:
        self._process.communicate()

    def _await_answer(self) -> Progress:
        assert self._process.stdout
        answer = b""
        try:
            while not answer.endswith(b"\0"):
                answer += self._process.stdout.read(4096) or b"error the recorder has ended.\0"
        except KeyboardInterrupt:
            # The answer that is still to come would be taken for the next order's.
            self._process.terminate()
            answer = b"error the recording was interrupted.\0"
        verdict, rest = os.fsdecode(answer[:-1]).split(" ", 1)
        if verdict != "ok":
            self.close()
            raise Failure(rest)
        elapsed_ns, cpu_ns, path = rest.split(" ", 2)
        return Progress(int(elapsed_ns), int(cpu_ns), path)
