"""Trend logs and journals, as `fit` takes them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from controller.errors import Refused
from controller.site import Site
from models.logs.gather import Paths, absent, gather, listed, point_names, when
from models.logs.quantities import SENSORS
from models.logs.runs import Run, lay_out, own_step_s
from models.logs.sheet import counted

OF_THE_ROOM = ("room_temperature", "room_humidity", "pm25", "pm10", "co2")


@dataclass(frozen=True)
class Log:
    step_s: float
    runs: tuple[Run, ...]  # in order of time
    notes: tuple[str, ...]  # what was read, what was dropped, and why


def read_log(site: Site, paths: Paths, step_s: float | None = None, needs: Collection[str] = ()) -> Log:
    """On steps of whole minutes, by default the log's own. Without one of `needs`, it offers a mapping."""
    expected = list(dict.fromkeys([*site.sensors, *site.actuators, *needs]))
    points, notes = gather(site, paths, point_names(site), expected, needs)
    leading = [name for name in OF_THE_ROOM if name in points] or list(points)
    leading = [name for name in leading if name in SENSORS]
    files = ", ".join(map(str, listed(paths)))
    step_s = step_s or own_step_s([one for name in leading for one in points[name]])
    runs = lay_out(site, points, leading, step_s)
    if not runs:
        raise Refused(f"{files}: the log is too short, or too broken, for one step of {step_s / 60:g} min")

    if missing := absent(expected, points):
        notes.append(f"not in the log: {', '.join(missing)}")
    return Log(step_s, runs, (*notes, *_coverage(site, runs, step_s)))


def _coverage(site: Site, runs: tuple[Run, ...], step_s: float) -> Iterator[str]:
    steps = sum(len(run.time_s) for run in runs)
    for name in (*runs[0].readings, *runs[0].levels):
        unknown = sum(np.isnan((run.readings | run.levels)[name]).sum() for run in runs) / steps
        if unknown > 0.2:
            hint = "if it is logged only on change, give its column `on_change = true`"
            yield f"{name} is unknown {unknown:.0%} of the time; {hint}"
    span = f"from {when(site, runs[0].time_s[0])} to {when(site, runs[-1].time_s[-1])}"
    gaps = counted(len(runs) - 1, "gap")
    yield f"read {steps * step_s / 86400:.1f} days at {step_s / 60:g} min, {span}, with {gaps}"
