"""Levels to bring the equipment to when the room is not ours to control: on release, and in commissioning."""

from collections.abc import Mapping
from typing import NamedTuple

from controller.core.timers import start_gap_s
from controller.daemon.state import State
from controller.daemon.unit import ATTEMPTS, Unit, Values
from controller.site import Site

SLACK_S = 10.0

Aim = dict[str, tuple[int, Values]]  # by unit: a level, and what its outputs are to hold


class Parting(NamedTuple):
    aim: Aim
    until_s: float  # by when every timer has had its time


def parting(site: Site, units: Mapping[str, Unit], state: State, remote: bool | None, at_s: float) -> Parting:
    """`release` levels are not owed once the PLC has the equipment. What was found is always put back."""
    aim: Aim = {}
    for name, unit in units.items():
        actuator, found = unit.actuator, state.as_found.get(name)
        if found and found[0] < actuator.level_count and len(found[1]) == len(actuator.writes):
            aim[name] = found
        elif isinstance(actuator.release, int) and state.in_charge and remote is not False:
            aim[name] = (actuator.release, unit.values_at[actuator.release])
        else:
            continue
        unit.failures.clear()  # this is the last chance, so everything is tried once more
    return Parting(aim, at_s + longest_wait_s(site, units))


def longest_wait_s(site: Site, units: Mapping[str, Unit]) -> float:
    """For any aim that can be reached at all."""
    timers_s = [max(unit.min_off, unit.run_on, start_gap_s(unit)) for unit in site.actuators.values()]
    turns_s = [ATTEMPTS * (unit.patience_s + site.site.tick) + site.site.stagger for unit in units.values()]
    return 2 * max(timers_s) + sum(turns_s) + SLACK_S


def short_of(aim: Aim, units: Mapping[str, Unit]) -> dict[str, int]:
    """The units that are not yet there, with the level that they are aimed at."""
    return {n: goal[0] for n, goal in aim.items() if units[n].command or units[n].should_move(*goal)}
