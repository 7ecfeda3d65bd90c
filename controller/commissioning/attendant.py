"""The person at the terminal during commissioning."""

import os
import select
import signal
import time
from collections.abc import Callable, Iterator

STDIN = 0


class Stopped(Exception):
    """Commissioning goes no further, for the reason given."""


class Attendant:
    def __init__(self, pause_s: float) -> None:
        """Ctrl-C, a closed terminal and SIGTERM raise `Stopped` at the next pause, never in a write."""
        self._pause_s, self._interrupted, self._last_said = pause_s, False, ""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "_interrupted", True))

    def say(self, text: str, end: str = "\n") -> None:
        try:
            print(text, end=end, flush=True)
        except OSError:  # no one is there any more, and the equipment must still be put back
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def mention(self, text: str) -> None:
        """Say why nothing is happening, once. Sentences that differ only in a count-down are the same."""
        if (words := text.partition(" for another ")[0]) != self._last_said:
            self._last_said = words
            self.say(f"  {text}")

    def agrees(self, question: str, meanwhile: Callable[[], object]) -> bool:
        self._last_said = ""
        while True:
            self._heed()
            self.say(f"{question} [y/n] ", end="")
            answer = self._line(meanwhile).strip().lower()
            if not os.isatty(STDIN):
                self.say(answer)
            if answer in ("y", "yes", "n", "no"):
                return answer.startswith("y")

    def pause(self) -> None:
        self._heed()
        time.sleep(self._pause_s)
        self._heed()

    def waiting(self, longest_s: float) -> Iterator[None]:
        """Yields at once, and again after each pause until the time is up."""
        until_s = time.monotonic() + longest_s
        yield
        while time.monotonic() < until_s:
            self.pause()
            yield

    def _heed(self) -> None:
        if self._interrupted:
            self._interrupted = False
            raise Stopped("The operator stopped it.")

    def _line(self, meanwhile: Callable[[], object]) -> str:
        """A byte at a time, because `select` cannot see into a buffer."""
        line = b""
        while not line.endswith(b"\n"):
            try:
                byte = os.read(STDIN, 1) if select.select([STDIN], [], [], self._pause_s)[0] else None
            except OSError:
                byte = b""
            self._heed()
            if byte is None:
                meanwhile()
            elif not (byte or line):
                raise Stopped("There is no one to answer: standard input has closed.")
            else:
                line += byte or b"\n"
        return line.decode(errors="replace")
