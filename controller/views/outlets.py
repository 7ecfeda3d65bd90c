"""The daemon's side of the live views: it shows each tick here. Nothing here raises."""

import time
from pathlib import Path
from typing import Any

from controller.journal import Tick, replace, state_file
from controller.journal.layout import HIGHEST, LOWEST, summed_up
from controller.site import Site
from controller.views import live
from controller.views.live import Live
from controller.views.names import label

SHORTEST_GAP_S = 0.2  # of real time: no one can follow a fast clock tick by tick


class Outlets:
    def __init__(self, site: Site) -> None:
        self._site, self._path = site, state_file(site, live.FILE)
        self._last: Tick | None = None
        self._shown_s = -SHORTEST_GAP_S
        self.trouble: str | None = None

    def show(self, tick: Tick) -> None:
        last, self._last = self._last, tick
        news = last is None or last.alarms.keys() != tick.alarms.keys() or last.in_charge != tick.in_charge
        if news or time.monotonic() - self._shown_s >= SHORTEST_GAP_S:
            self._shown_s = time.monotonic()
            self._send(live_from(self._site, tick))

    def close(self) -> None:
        if self._last:
            self._send(live_from(self._site, self._last).model_copy(update={"stopped": True}))

    def _send(self, state: Live) -> None:
        self.trouble = _write(self._path, state.model_dump_json())


def _write(path: Path, text: str) -> str | None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace(path, text)
    except OSError as error:
        return f"The live state {path} cannot be written: {error.strerror}."
    return None


def live_from(site: Site, tick: Tick) -> Live:
    decision, numbers = tick.decision, summed_up(site.sensors, tick.readings)
    readings = {
        name: {
            "value": numbers[name],
            "lowest": numbers.get(name + LOWEST),
            "highest": numbers.get(name + HIGHEST),
            "unit": label(name).unit,
            "age_s": tick.ages_s.get(name),
            "problem": tick.problems.get(name),
        }
        for name in site.sensors
    }
    return Live.model_validate(
        {
            "site": site.site.name,
            "mode": site.site.mode,
            "policy": site.site.policy,
            "at": tick.at.astimezone(site.site.timezone),
            "written_at": time.time(),
            "stale_after_s": 3 * site.site.tick + 5,
            "in_charge": tick.in_charge,
            "why": tick.why,
            "source": decision.source,
            "readings": readings,
            "limits": _limits(tick),
            "units": {name: _unit(tick, name, unit.level_count - 1) for name, unit in site.actuators.items()},
            "reasons": [reason._asdict() for reason in decision.overrides],
            "conflicts": [reason._asdict() for reason in decision.conflicts],
            "hold_left_s": tick.hold_left_s,
            "alarms": [*tick.alarms.values()],
        }
    )


def _limits(tick: Tick) -> list[dict[str, Any]]:
    grounds = tick.decision.grounds
    watch = grounds.memory.watch
    limits = []
    for row, known, excess in zip(grounds.book.limits.rows, watch.known, watch.excess.tolist(), strict=True):
        state = "outside" if excess > 0 else "close" if excess >= -row.margin else "inside"
        limits.append(
            {
                "name": row.name,
                "quantity": row.quantity,
                "unit": row.unit,
                "ceiling": row.sign > 0,
                "bound": row.bound,
                "value": round(row.bound + row.sign * excess, 2) if known else None,
                "state": state if known else "unknown",
            }
        )
    return limits


def _unit(tick: Tick, name: str, top: int) -> dict[str, Any]:
    running = tick.running.get(name)
    return {
        "running": running,
        "proposed": tick.decision.proposed[name],
        "result": tick.decision.levels[name],
        "top": top,
        "compressor": tick.compressors.get(name),
        "resting_s": 0 if running is None or running >= top else tick.resting_s(name, running + 1),
        "held": tick.hold.get(name),
        "locked": tick.locked.get(name),
    }
