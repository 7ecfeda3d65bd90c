"""From a tick to the fields of `Live`, as plain data: readers pay for the model, and ticks do not."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from controller.core.limits import measure
from controller.core.snapshot import Readings
from controller.journal import Tick
from controller.journal.history import MODULES
from controller.journal.layout import HIGHEST, LOWEST, summed_up
from controller.schema.actuators import Actuator
from controller.schema.units import unit_named
from controller.site import Site
from controller.views.live import QUIET_TICKS
from controller.views.names import cycled_part, label, level_titles

SAME_WITHIN = 0.05  # two values that are shown alike


def describe(site: Site, tick: Tick) -> dict[str, Any]:
    decision, numbers = tick.decision, summed_up(site.sensors, tick.readings)
    suspect = {alarm.suspect_sensor for alarm in tick.alarms.values()}
    readings = {
        name: {
            "value": numbers[name],
            "lowest": numbers.get(name + LOWEST),
            "highest": numbers.get(name + HIGHEST),
            "unit": label(name).unit or _own_unit(site, name),
            "age_s": tick.ages_s.get(name),
            "problem": tick.problems.get(name),
            "suspect": name in suspect,
        }
        for name in site.sensors
    }
    return {
        "version": 1,
        "site": site.site.name,
        "mode": site.site.mode,
        "policy": site.site.policy,
        "at": tick.at.astimezone(site.site.timezone),
        "written_at": time.time(),
        "monotonic_s": time.monotonic(),
        "stale_after_s": (QUIET_TICKS + 1) * site.site.tick + 5,
        "in_charge": tick.in_charge,
        "why": tick.why,
        "authority": tick.authority,
        "interlocks": dict(tick.interlocks),
        "scan_s": tick.scan_s,
        "source": decision.source,
        "readings": readings,
        "limits": _limits(tick, _as_read(numbers) if decision.suspect else {}),
        "units": {name: _unit(tick, name, unit) for name, unit in site.actuators.items()},
        "reasons": [reason._asdict() for reason in decision.overrides],
        "conflicts": [reason._asdict() for reason in decision.conflicts],
        "holds": dict(tick.hold),
        "hold_left_s": tick.hold_left_s,
        "alarms": [*tick.alarms.values()],
    }


def _as_read(numbers: Mapping[str, float | None]) -> dict[str, float]:
    """Each limited quantity by the sensors alone. The supervisor may go by an estimate instead."""
    given = np.array([numbers.get(MODULES.get(name, name)) for name in Readings._fields], float)
    return {name: float(value) for name, value in measure(np, Readings(*given)).items()}


def _limits(tick: Tick, as_read: Mapping[str, float]) -> list[dict[str, Any]]:
    limits = []
    for row, value in tick.decision.limits:
        known = value is not None
        excess = 0.0 if value is None else (value - row.bound) * row.sign
        state = "outside" if excess > 0 else "close" if excess >= -row.margin else "inside"
        read = as_read.get(row.quantity, np.nan)
        estimated = value is not None and abs(read - value) > SAME_WITHIN
        limits.append(
            {
                "name": row.name,
                "quantity": row.quantity,
                "unit": row.unit,
                "ceiling": row.sign > 0,
                "bound": row.bound,
                "margin": row.margin,
                "value": round(row.bound + row.sign * excess, 2) if known else None,
                "state": state if known else "unknown",
                "as_read": round(read, 2) if estimated else None,
            }
        )
    return limits


def _own_unit(site: Site, sensor: str) -> str:
    """That of an extra sensor, which only the site file knows."""
    given = site.sensors[sensor]
    return unit_named((given[0] if isinstance(given, tuple) else given).unit).standard


def _unit(tick: Tick, name: str, actuator: Actuator) -> dict[str, Any]:
    running, top = tick.running.get(name), actuator.level_count - 1
    return {
        "running": running,
        "proposed": tick.decision.proposed[name],
        "result": tick.decision.levels[name],
        "top": top,
        "titles": level_titles(actuator),
        "group": actuator.group or "",
        "on_setpoint": bool(actuator.setpoints),
        "cycled_part": cycled_part(actuator),
        "setpoint_c": actuator.setpoint_c(tick.outputs.get(name, ())),
        "compressor": tick.compressors.get(name),
        "available": tick.available.get(name, True),
        "overridden": tick.overridden.get(name),
        "resting_s": 0 if running is None or running >= top else tick.min_off_remaining_s(name, running + 1),
        "held": tick.hold.get(name),
        "locked": tick.locked.get(name),
        "writes": tick.writes.get(name, 0),
    }
