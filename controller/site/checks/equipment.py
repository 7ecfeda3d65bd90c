"""Checks of the actuators against each other, and of what is asked of them through the week."""

import graphlib

import numpy as np

from controller.core.equipment import Equipment
from controller.core.timetable import Requirements, minutes_in
from controller.schema import Site
from controller.schema.values import DAYS, MINUTES_A_DAY, Faults, no_such

# The core has one set of these for a whole group.
SHARED_BY_GROUP = (
    *("role", "kw", "needs", "filters", "catches", "flow", "coil", "setpoints", "band"),
    *("min_off", "min_on", "run_on", "starts_per_hour", "write_every"),
)


def equipment_faults(site: Site) -> Faults:
    banks = site.banks
    for units in banks.values():
        (first, model), *others = units.items()
        for name, unit in others:
            for key in SHARED_BY_GROUP:
                if getattr(unit, key) != getattr(model, key):
                    yield f"actuators.{name}.{key}", f"units of a group are identical, and {first}'s differs"

    for name, unit in site.actuators.items():
        if unit.fan and unit.fan not in banks:
            yield f"actuators.{name}.fan", _no_bank(site, unit.fan)
        elif unit.fan and any(fan.role != "fan" for fan in banks[unit.fan].values()):
            yield f"actuators.{name}.fan", f'{unit.fan} must have role = "fan"'
        for needed, levels in unit.needs.items():
            key = f"actuators.{name}.needs.{needed}"
            if needed not in banks:
                yield key, _no_bank(site, needed)
                continue
            top = min(other.level_count for other in banks[needed].values()) - 1
            if levels[-1] > top:
                yield key, f"{needed} has no level {levels[-1]}; its highest is {top}"
            for kind in ("fallback", "release"):
                own, theirs = getattr(unit, kind), [getattr(other, kind) for other in banks[needed].values()]
                # The core counts a group's steps, and spreads them evenly over its units.
                definite = all(isinstance(level, int) for level in (own, *theirs))
                if definite and -(-sum(theirs) // len(theirs)) < levels[own]:
                    cause = (
                        f"level {own} needs {needed} at {levels[own]}, and the `{kind}` of {needed} is lower"
                    )
                    yield f"actuators.{name}.{kind}", cause

    try:
        needs = {name: [n for unit in units.values() for n in unit.needs] for name, units in banks.items()}
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as cycle:
        circle = cycle.args[1][::-1]
        yield (
            f"actuators.{next(iter(banks[circle[0]]))}.needs",
            f"nothing could start: {' needs '.join(circle)}",
        )


def setpoint_faults(site: Site) -> Faults:
    units = {name: unit for name, unit in site.actuators.items() if unit.setpoints}
    coldest_c, warmest_c = site.limits.temperature or (-np.inf, np.inf)
    for name, unit in units.items():
        swings = list(map(sorted, zip(unit.stops_c, unit.starts_c, strict=True)))
        declared = "band" in unit.model_fields_set or unit.role == "heating"
        inside = [coldest_c <= low and high <= warmest_c for low, high in swings]
        if declared and not any(inside):
            shown = ", ".join(f"{low:.3g} to {high:.3g}" for low, high in swings)
            cause = f"with its `band` the room would swing from {shown} °C, and each leaves the limits"
            yield f"actuators.{name}.setpoints", cause
        elif declared and isinstance(unit.release, int) and not inside[unit.release]:
            cause = "left at that level, the unit would let the room swing from {:.3g} to {:.3g} °C"
            yield f"actuators.{name}.release", cause.format(*swings[unit.release]) + ", outside the limits"
        for other, cooler in units.items():
            if (unit.role, cooler.role) == ("heating", "cooling") and unit.stops_c[-1] >= cooler.stops_c[-1]:
                cause = f"it heats to {unit.stops_c[-1]:.3g} °C and {other} cools to {cooler.stops_c[-1]:.3g}"
                yield f"actuators.{name}.setpoints", f"{cause}, so the two would fight"


def timetable_faults(site: Site, equipment: Equipment) -> Faults:
    banks, faults = site.banks, []
    for place, row in enumerate(site.require, start=1):
        key = f"require[{place}]"
        if strangers := [name for name in row.actuators if name not in banks]:
            faults.append((f"{key}.actuators", _no_bank(site, strangers[0])))
            continue
        tops = [unit.level_count - 1 for name in {*row.actuators} for unit in banks[name].values()]
        if row.at_least and (able := sum(top >= row.at_least for top in tops)) < row.count:
            faults.append(
                (key, f"it asks for {row.count} at level {row.at_least}, and {able} can reach that")
            )
        elif row.at_most is not None and row.at_most >= max(tops):
            faults.append((f"{key}.at_most", f"it forbids nothing: their highest level is {max(tops)}"))
    yield from faults
    if faults or not site.require:
        return
    unmet = Requirements(site, equipment).shortfall > 0
    due, minutes = np.unique([minutes_in(row) for row in site.require], axis=1, return_index=True)
    for rows, minute in zip(due.T, minutes.tolist(), strict=True):
        if unmet[rows].any(axis=0).all():
            names = " and ".join(f"require[{place + 1}]" for place in np.flatnonzero(rows))
            yield "require", f"no levels satisfy {names}, with what they need, on {day_and_time(minute)}"
            return


def unventilated(site: Site) -> str | None:
    """What to add, if people depend on this site's outdoor air and nothing keeps it coming."""
    airways = {unit.group or name for name, unit in site.actuators.items() if unit.role == "blower"}
    airways |= {unit.fan for unit in site.actuators.values() if unit.fan}
    required = any(row.at_least and airways & {*row.actuators} for row in site.require)
    if site.site.kind != "station" or not airways or required or site.limits.co2:
        return None
    return (
        "nothing keeps the station ventilated, so people could be left without air; "
        f"add `co2` under [limits], or a [[require]] with `at_least` for {', '.join(sorted(airways))}"
    )


def _no_bank(site: Site, name: str) -> str:
    if name in site.actuators:
        return f"{name} takes turns in the group {site.actuators[name].group}; name the group"
    return no_such("actuator or group", name, site.banks)


def day_and_time(minute_of_week: int) -> str:
    day, minute = divmod(minute_of_week, MINUTES_A_DAY)
    return f"{DAYS[day]} at {minute // 60:02}:{minute % 60:02}"
