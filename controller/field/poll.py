"""What one poll found, in the terms of the site file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from controller.field.driver import Slot
from controller.field.quality import Judged, state_of
from controller.field.sources import Source, cells_by_key
from controller.schema import Site
from controller.schema.actuators import Actuator

FEEDBACK_SLACK = 0.2  # of the span of its values: further out than this is a fault code, not a level


@dataclass(frozen=True)
class Poll:
    """`None` is unknown throughout."""

    readings: dict[str, Any]  # sensors and interlocks, as `Controller.step` takes them
    remote: bool | None
    alarm_output: bool | None
    problems: dict[str, str]  # by point: why it is unknown, is an older value, or is suspect
    alarms: dict[str, str]  # by a key that lasts as long as the fault
    cells: list[float | None]  # every value, where `Source.cells` says
    _ages_s: np.ndarray
    _named: dict[str, list[int]]

    # By actuator. `levels` is what it is seen to do: its `feedback`, or else `commanded`.
    levels: dict[str, int | None] = field(default_factory=dict)
    commanded: dict[str, int | None] = field(default_factory=dict)  # the level nearest to its outputs
    astray: set[str] = field(default_factory=set)  # its outputs hold no level exactly
    outputs: dict[str, tuple[float | None, ...]] = field(default_factory=dict)  # one for each write
    running: dict[str, bool | None] = field(default_factory=dict)  # these two where they are declared
    available: dict[str, bool | None] = field(default_factory=dict)
    # For a unit that is relinquished, while its priority arrays can be read. Here `None` is an empty slot.
    slots: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    overridden: dict[str, int] = field(default_factory=dict)  # the higher priority that commands it

    def known(self, name: str) -> list[float]:
        """Those of a reading's values that are not unknown."""
        given = self.readings.get(name)
        return [value for value in (given if isinstance(given, list) else [given]) if value is not None]

    @cached_property
    def ages(self) -> dict[str, float | None]:
        """Seconds since each of `readings` was last good. A list is as old as its newest value."""
        ages_s = self._ages_s.tolist()
        newest = (ages_s[c[0]] if len(c) == 1 else min(ages_s[i] for i in c) for c in self._named.values())
        return {name: s if s < math.inf else None for name, s in zip(self._named, newest, strict=True)}


class Layout:
    """Where each part of a `Poll` is among the cells."""

    def __init__(self, site: Site, sources: Sequence[Source]) -> None:
        self._site = site
        self._points = {source.key: source.point for source in sources}
        self._cells = cells_by_key(sources)
        self._named = {name: self._cells[f"sensors.{name}"] for name in site.sensors}
        self._first_cells = np.array([cells[0] for cells in self._named.values()], int)
        self._lists = {n: c for n, c in self._named.items() if len(c) > 1 or n == "module_temperatures"}
        self._contacts = {
            name: key for name in site.interlocks if (key := f"interlocks.{name}") in self._cells
        }
        self._named |= {name: self._cells[key] for name, key in self._contacts.items()}
        self._reported = [
            (f"devices.{device}.alarms.{name}", f"reported:{device}.{name}", f"{device} reports {name}.")
            for device, given in site.devices.items()
            for name in given.alarms
        ]
        self._held_at = {name: held_at(unit) for name, unit in site.actuators.items()}

    def poll(self, judged: Judged, slots: Mapping[int, Slot] = {}) -> Poll:
        cells = judged.values.astype(object)
        cells[judged.values != judged.values] = None
        values = cells.tolist()

        def state(key: str) -> bool | None:
            return state_of(self._points[key], values[self._cells[key][0]]) if key in self._cells else None

        readings = dict(zip(self._site.sensors, cells[self._first_cells].tolist(), strict=True))
        readings |= {name: [values[cell] for cell in each] for name, each in self._lists.items()}
        readings |= {name: state(key) for name, key in self._contacts.items()}
        poll = Poll(
            readings=readings,
            remote=state("handover.remote"),
            alarm_output=state("alarms.output"),
            problems=judged.problems,
            alarms=judged.alarms,
            cells=values,
            _ages_s=judged.ages_s,
            _named=self._named,
        )
        poll.alarms.update((alarm, cause) for key, alarm, cause in self._reported if state(key))
        for name, unit in self._site.actuators.items():
            key, levels = f"actuators.{name}", self._held_at[name]
            found = tuple(values[cell] for cell in self._cells.get(f"{key}.write", ()))
            poll.outputs[name] = found = found or (None,) * len(unit.writes)
            level = levels.index(found) if found in levels else None
            if level is None and None not in found:
                level = nearest_level(levels, found)
                poll.astray.add(name)
            poll.commanded[name] = poll.levels[name] = level
            if unit.feedback:
                seen = values[self._cells[f"{key}.feedback"][0]]
                poll.levels[name] = shown = _shown_level(unit.feedback.values, seen, level)
                if shown is None and seen is not None:
                    poll.problems[f"{key}.feedback"] = why = f"it reads {seen:g}, which is none of its levels"
                    poll.alarms[f"point:{key}.feedback"] = f"{key}.feedback is unknown: {why}."
            if slots and (own := self._cells.get(f"{key}.write")) and all(cell in slots for cell in own):
                poll.slots[name] = tuple(slots[cell].value for cell in own)
                if higher := [priority for cell in own if (priority := slots[cell].overridden_at)]:
                    poll.overridden[name] = min(higher)
            if unit.running:
                poll.running[name] = state(f"{key}.running")
            if unit.available:
                poll.available[name] = state(f"{key}.available")
        return poll


def held_at(unit: Actuator) -> list[tuple[Any, ...]]:
    """What the outputs read back as at each level, after rounding."""
    by_write = [[write.protocol.held(write, value) for value in write.values] for write in unit.writes]
    return list(zip(*by_write, strict=True))


def nearest_level(levels: list[tuple[Any, ...]], found: tuple[Any, ...]) -> int:
    """The last write counts most: a drive's control word says whether it runs, whatever its speed."""
    distances = [[abs(a - b) for a, b in zip(held, found, strict=True)][::-1] for held in levels]
    return distances.index(min(distances))


def _shown_level(values: Sequence[float], seen: float | None, commanded: int | None) -> int | None:
    """Levels that show the same value, as with a plain run contact, are told apart by what is commanded."""
    slack = FEEDBACK_SLACK * (max(values) - min(values))
    if seen is None or not min(values) - slack <= seen <= max(values) + slack:
        return None
    return min(range(len(values)), key=lambda level: (abs(values[level] - seen), level != commanded))
