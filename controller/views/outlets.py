"""The daemon's side of the live views: a file, metrics and MQTT. Nothing here raises."""

from typing import Protocol

from pydantic_core import to_json

from controller.journal import Tick, replace, state_file
from controller.site import Site
from controller.views import live
from controller.views.describe import describe


class Outlet(Protocol):
    def send(self, state: str, tick: Tick) -> str | None:
        """Take `Live` as JSON, and say what is wrong, if anything."""

    def close(self) -> None: ...


class LiveFile:
    def __init__(self, site: Site) -> None:
        self._path = state_file(site, live.FILE)
        self._written = False

    def send(self, state: str, tick: Tick) -> str | None:
        try:
            if not self._written:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            replace(self._path, state)
        except OSError as error:
            self._written = False
            return f"The live state {self._path} cannot be written: {error.strerror}."
        self._written = True
        return None

    def close(self) -> None:
        """It stays, to say how things stood."""


class Outlets:
    def __init__(self, site: Site) -> None:
        self.trouble: str | None = None
        self._site = site
        self._last: Tick | None = None
        self._shown: tuple[object, ...] = ()
        self._quiet_ticks = 0
        self._outlets: list[Outlet] = [LiveFile(site)]
        if site.metrics:
            from controller.views.metrics import MetricsServer  # few sites need it, and it is slow to load

            self._outlets.append(MetricsServer(site.metrics))
        if site.publish:
            from controller.views.mqtt import Publisher

            self._outlets.append(Publisher(site.devices[site.publish.device], site.publish.topic))

    def show(self, tick: Tick) -> None:
        self._last, self._quiet_ticks = tick, self._quiet_ticks + 1
        situation = (tick.situation(), tick.why, dict(tick.alarms), dict(tick.hold), dict(tick.locked))
        if situation != self._shown or self._quiet_ticks >= live.QUIET_TICKS:
            self._shown, self._quiet_ticks = situation, 0
            self._send(tick, stopped=False)

    def close(self) -> None:
        if self._last:
            self._send(self._last, stopped=True)
        for outlet in self._outlets:
            outlet.close()

    def _send(self, tick: Tick, stopped: bool) -> None:
        state = to_json(describe(self._site, tick) | {"stopped": stopped}, inf_nan_mode="null").decode()
        troubles = [outlet.send(state, tick) for outlet in self._outlets]
        self.trouble = " ".join(filter(None, troubles)) or None
