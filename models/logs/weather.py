"""Weather files, as the simulators take them."""

import sys
from collections.abc import Callable

import numpy as np

from controller.errors import Refused
from controller.site import Site
from models.logs.gather import Paths, gather, listed, when
from models.logs.series import UNTIL_NEXT, merge
from models.logs.sheet import counted
from simulators.weather import UNMEASURED, Weather, by_minute

NEEDED = ("outdoor_temperature", "outdoor_humidity")
LONGEST_HOLE_S = 6 * 3600.0


def _to_terminal(note: str) -> None:
    print(note, file=sys.stderr)


def read_weather(paths: Paths, site: Site, tell: Callable[[str], None] = _to_terminal) -> Weather:
    """The longest stretch with no hole of more than a few hours. It will `tell` what it left out."""
    expected = (*NEEDED, *(name for name in UNMEASURED if name == "solar" or site.site.kind == "station"))
    points, notes = gather(
        site, paths, (*NEEDED, *UNMEASURED, "battery_power", "state_of_charge"), expected, NEEDED
    )
    series = {name: merge(parts)[0] for name, parts in points.items()}
    at = np.unique(np.concatenate([one.at for one in series.values()]))
    whole, columns, worst = np.ones(len(at), bool), {}, {}
    for name, one in series.items():
        known = np.isfinite(one.values)
        times = one.at[known]
        before, after = np.searchsorted(times, at, "right") - 1, np.searchsorted(times, at)
        hole_s = np.append(times, np.inf)[after] - np.append(times, -np.inf)[before]
        held = one.interval_s[0] == UNTIL_NEXT
        columns[name] = one.standing(at) if held else np.interp(at, times, one.values[known])
        worst[name] = ~np.isfinite(columns[name]) if held else hole_s > LONGEST_HOLE_S
        whole &= ~worst[name]
        if filled := int((~one.joined[:-1]).sum() + (~known).sum()):
            notes.append(f"{name}: {counted(filled, 'hole')}; those of up to six hours are interpolated")

    rows = np.flatnonzero(whole)
    stretches = np.split(rows, np.flatnonzero((np.diff(rows) > 1) | (np.diff(at[rows]) > LONGEST_HOLE_S)) + 1)
    kept = max(stretches, key=lambda rows: at[rows[-1]] - at[rows[0]] if len(rows) else 0)
    blame = max(worst, key=lambda name: worst[name].sum())
    cause = f"holes in {blame}" if worst[blame].any() else "gaps"
    if len(kept) < 2 or at[kept[-1]] - at[kept[0]] < min(86400, (at[-1] - at[0]) / 2):
        hint = " If it is blank at night, give its column `blank = 0` in the site file." * (blame == "solar")
        raise Refused(f"{', '.join(map(str, listed(paths)))}: {cause} leave no whole day of weather.{hint}")
    if len(kept) < len(at):
        span = f"{when(site, at[kept[0]])} to {when(site, at[kept[-1]])}"
        notes.append(f"only {span} is used: it is the longest stretch between {cause}")
    notes += [
        f"there is no {name}; it is taken as {UNMEASURED[name]:g}" for name in expected if name not in points
    ]
    for note in notes:
        tell(note)
    return by_minute(at[kept], {name: values[kept] for name, values in columns.items()}, site.site.timezone)
