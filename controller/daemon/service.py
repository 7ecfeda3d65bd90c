"""Keeping the daemon ticking as a process: signals, reloads and systemd's watchdog.

Ticks, reloads and the stop all run on the main thread, one after another, so none can cut into a write.
"""

import time
from pathlib import Path
from queue import SimpleQueue

from controller.daemon.accepted import keep_accepted
from controller.daemon.logs import log
from controller.daemon.loop import Daemon
from controller.daemon.notify import notify
from controller.errors import Refused
from controller.site.load import load_site, read_text

MOST_FAILED_TICKS = 3  # in a row; then it hands back and exits, for systemd to start it afresh
WATCHDOG_TICKS, SHORTEST_WATCHDOG_S = 6, 30.0


class Service:
    def __init__(self, path: Path, events: "SimpleQueue[str]") -> None:
        """`events` is given "stop" and "reload" by the signal handlers."""
        self._path, self._events = path, events
        self._failed_ticks, self._tick_waits = 0, False

    def run(self) -> None:
        text = read_text(self._path)
        site = load_site(self._path, text)
        with Daemon(site) as daemon:
            keep_accepted(self._path, site, text)
            self._tick(daemon)
            try:
                while self._serve(daemon) == "reload":
                    self._reload(daemon)
            finally:
                notify(stopping=1, status="Handing the equipment back.")

    def _serve(self, daemon: Daemon) -> str:
        """Tick until told to do something else."""
        from controller.daemon.metronome import Metronome  # slow to load, so the first tick goes before it

        tick_s = daemon.site.site.tick
        notify(ready=1, watchdog_usec=int(max(SHORTEST_WATCHDOG_S, WATCHDOG_TICKS * tick_s) * 1e6))
        metronome = Metronome(tick_s, self._ask_for_tick)
        try:
            while (event := self._events.get()) == "tick":
                self._tick_waits = False
                self._tick(daemon)
        finally:
            metronome.stop()
        return event

    def _ask_for_tick(self) -> None:
        if not self._tick_waits:  # ticks that a slow one has kept waiting count as one
            self._tick_waits = True
            self._events.put("tick")

    def _tick(self, daemon: Daemon) -> None:
        try:
            daemon.tick()
        except Exception:
            self._failed_ticks += 1
            log.exception("the tick failed")
            if self._failed_ticks >= MOST_FAILED_TICKS:
                raise SystemExit(1) from None
        else:
            self._failed_ticks = 0
            notify(watchdog=1, status=f"{daemon.summary} Alarms: {len(daemon.alarms.active)}.")

    def _reload(self, daemon: Daemon) -> None:
        notify(reloading=1, monotonic_usec=int(time.monotonic() * 1e6))
        try:
            text = read_text(self._path)
            daemon.reload(load_site(self._path, text))
            keep_accepted(self._path, daemon.site, text)
        except Refused as refusal:
            daemon.refuse_reload(refusal)
        self._tick(daemon)
