"""Keeping the daemon ticking as a process: signals, reloads and systemd's watchdog.

Ticks, reloads and the stop all run on the main thread, one after another, so none can cut into a write.
"""

import contextlib
import os
import socket
import time
from pathlib import Path
from queue import SimpleQueue

from controller.daemon.logs import log
from controller.daemon.loop import Daemon
from controller.errors import Refused
from controller.site.load import read_site
from controller.state.accepted import identify_last_run, keep_accepted
from controller.state.equipment import check_own

MOST_FAILED_TICKS = 3  # in a row; then it hands back and exits, for systemd to start it afresh
WATCHDOG_TICKS, SHORTEST_WATCHDOG_S = 6, 30.0


def notify(**fields: object) -> None:
    """Tell systemd how the daemon is. Outside systemd it does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        lines = (f"{name.upper()}={' '.join(str(value).split())}" for name, value in fields.items())
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, contextlib.suppress(OSError):
            target = "\0" + address[1:] if address.startswith("@") else address
            link.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, target)


class Service:
    def __init__(self, path: Path, events: "SimpleQueue[str]") -> None:
        """`events` is given "stop" and "reload" by the signal handlers."""
        self._path, self._events = path, events
        self._failed_ticks, self._tick_waits = 0, False

    def run(self) -> None:
        loaded = read_site(self._path)
        check_own(loaded.site, self._path)
        identify_last_run(self._path, loaded.site.site.state_dir)
        with Daemon(loaded.site, path=self._path) as daemon:
            keep_accepted(self._path, loaded.site, loaded.text)
            self._tick(daemon)
            try:
                while self._serve(daemon) == "reload":
                    self._reload(daemon)
            finally:
                shadow = daemon.site.site.mode == "shadow"
                notify(stopping=1, status="Stopping." if shadow else "Handing the equipment back.")

    def _serve(self, daemon: Daemon) -> str:
        """Tick until told to do something else."""
        from controller.daemon.scan_timer import ScanTimer  # slow to load, so the first tick goes before it

        tick_s = daemon.site.site.tick
        notify(ready=1, watchdog_usec=int(max(SHORTEST_WATCHDOG_S, WATCHDOG_TICKS * tick_s) * 1e6))
        with contextlib.closing(ScanTimer(tick_s, self._ask_for_tick)):
            while (event := self._events.get()) == "tick":
                self._tick_waits = False
                self._tick(daemon)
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
            loaded = read_site(self._path)
            daemon.reload(loaded.site, lambda: keep_accepted(self._path, loaded.site, loaded.text))
        except Refused as refusal:
            daemon.refuse_reload(refusal)
        self._tick(daemon)
