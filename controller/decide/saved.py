"""What a controller keeps across a restart. It is keyed by name, so it outlasts a change of the site file."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from controller.core.policy_monitor import PolicyMonitor
from controller.core.remedies import FULL
from controller.core.rulebook import Memory, Rulebook
from controller.core.timers import Timers


class SavedUnit(BaseModel):
    """A unit of a group."""

    level: int
    run_s: NonNegativeFloat
    resting_s: list[NonNegativeFloat]


class Saved(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    version: Literal[1] = 1
    timers: dict[str, tuple[bool, bool, NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]]  # by step
    demands: dict[str, tuple[int, NonNegativeFloat]]  # by limit: its demand, and the added hysteresis
    trust: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat, NonNegativeFloat, bool]
    tripped: list[str]
    units: dict[str, SavedUnit]
    checks: dict[str, list[float | None]] = {}  # what the checks on readings have learnt; None is unknown


def save_memory(book: Rulebook, memory: Memory, tripped: list[str], units: dict[str, SavedUnit]) -> Saved:
    timers = zip(*(column.tolist() for column in memory.timers), strict=True)
    demands = zip(memory.limits.demand.tolist(), memory.limits.deadband.tolist(), strict=True)
    return Saved(
        timers=dict(zip(_step_names(book), timers, strict=True)),
        demands=dict(zip((row.name for row in book.limits.rows), demands, strict=True)),
        trust=tuple(value.item() for value in memory.monitor),
        tripped=tripped,
        units=units,
        checks=dict(_flattened(memory.checks)),
    )


def restore_memory(book: Rulebook, saved: Saved) -> Memory:
    """A step that was not saved waits out its `min_off`."""
    fresh = book.first_memory(rested=False)
    unsaved = save_memory(book, fresh, [], {})
    steps = [saved.timers.get(name, unknown) for name, unknown in unsaved.timers.items()]
    limits = [saved.demands.get(name, unknown) for name, unknown in unsaved.demands.items()]
    demand, deadband = map(np.array, zip(*limits, strict=True))
    return fresh._replace(
        timers=Timers(*map(np.array, zip(*steps, strict=True))),
        checks=_restored(fresh.checks, saved.checks),
        limits=fresh.limits._replace(demand=demand.clip(0, FULL), deadband=deadband),
        monitor=PolicyMonitor(*(np.array(v)[()] for v in saved.trust)),
    )


def _flattened(part: Any, name: str = "") -> Iterator[tuple[str, list[float | None]]]:
    if isinstance(part, tuple):
        for field, each in cast(NamedTuple, part)._asdict().items():
            yield from _flattened(each, f"{name}.{field}".lstrip("."))
    else:
        yield name, [value if math.isfinite(value) else None for value in np.ravel(part).tolist()]


def _restored(first: Any, kept: dict[str, list[float | None]], name: str = "") -> Any:
    if isinstance(first, tuple):
        fields = cast(NamedTuple, first)._asdict().items()
        return type(first)(*(_restored(each, kept, f"{name}.{field}".lstrip(".")) for field, each in fields))
    if len(kept.get(name, ())) != first.size:
        return first
    return np.array(kept[name], float).astype(first.dtype).reshape(first.shape)[()]


def _step_names(book: Rulebook) -> list[str]:
    equipment = book.equipment
    steps = zip(equipment.step_bank, equipment.step_level, strict=True)
    return [f"{equipment.names[bank]}={level}" for bank, level in steps]
