"""A close look at every point, for someone who is checking a site file against the real devices."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from controller.field.driver import Fault, number
from controller.field.field import Field
from controller.field.poll import Poll
from controller.field.quality import state_of
from controller.field.sources import Source
from controller.schema.points import Contact
from controller.schema.quantities import SENSORS
from controller.schema.units import unit_named

MOST_SHOWN, MOST_CLOSE_LOOKS = 16, 20


class Finding(NamedTuple):
    name: str
    place: str
    raw: str
    value: str
    known: bool
    doubt: str | None  # why it is unknown or suspect
    clues: list[str]


def survey(field: Field, closely: Collection[str] = ()) -> Iterator[Finding]:
    """Suspect points get a close look, as do those that are named."""
    poll, looks = field.poll(), 0
    for source in field.sources:
        point = source.point
        values = [poll.cells[cell] for cell in source.cells]
        known, odd = None not in values, [v is None or _unusual(source, v) for v in values]
        is_good_probe = known and field.site.probes(source.name) > len(values)  # the problem is another's
        doubt = (None if is_good_probe else poll.problems.get(source.name)) or _doubt(source, poll, any(odd))
        if source.kwh_per_count and (total := field.read(point)) is not None:
            yield Finding(source.name, point.place, "", f"{total:,.1f} {point.unit} in all", True, None, [])
            continue
        if source.role == "alarm" and state_of(point, values[0]):
            doubt = "the device reports this alarm. If it should not, the point may need `invert = true`"
        driver, index = field.drivers[point.device], odd.index(True) if any(odd) else 0
        raw = " ".join(driver.raw(source, cell) for cell in source.cells[: MOST_SHOWN if point.polled else 1])
        clues: list[str] = []
        answers = f"device:{point.device}" not in poll.alarms
        if source.name in closely or (doubt and answers and (looks := looks + 1) <= MOST_CLOSE_LOOKS):
            clues = [*_units(source, values[index]), *driver.clues(source.cells[index])]
        yield Finding(
            source.name, point.place, raw.strip(), _shown(source, values, poll), known, doubt, clues
        )

    surveyed = {source.key for source in field.sources}
    for key, point in field.site.points():
        if key not in surveyed:  # a poll in shadow has no use for these
            driver = field.drivers[point.device]
            try:
                value = number(driver.read(point)) if driver.sources else "not read: its bus is left alone"
            except Fault as fault:
                yield Finding(key, point.place, "", "unknown", False, str(fault), [])
            else:
                yield Finding(key, point.place, "", value, True, None, [])


def _unusual(source: Source, value: float) -> bool:
    low, high = SENSORS[source.name].usual if source.standard_unit else (-1e9, 1e9)
    return not low <= value <= high or 0 < abs(value) < 1e-4


def _doubt(source: Source, poll: Poll, odd: bool) -> str | None:
    if source.key.startswith("interlocks.") and poll.readings[source.name]:
        return "it is tripped. If it should not be, a normally closed contact needs `invert = true`"
    if (
        source.key.removeprefix("actuators.").removesuffix(".write") in poll.astray
        and not source.point.protocol.relinquishes
    ):
        return "what is there is none of its levels"
    return "that is an unusual value" if odd else None


def _shown(source: Source, values: list[float | None], poll: Poll) -> str:
    point = source.point
    if values == [None] * len(values):
        return "unknown"
    if isinstance(point, Contact):
        words = ("clear", "TRIPPED") if source.key.startswith("interlocks.") else ("no", "yes")
        return words[bool(state_of(point, values[0]))]
    numbers = " ".join(map(number, values[:MOST_SHOWN])) + " …" * (len(values) > MOST_SHOWN)
    if point.is_measurement:
        return f"{numbers} {source.standard_unit or unit_named(point.unit).standard}".rstrip()
    unit, _, part = source.key.removeprefix("actuators.").rpartition(".")
    level = {"write": poll.commanded, "feedback": poll.levels}.get(part, {}).get(unit)
    return numbers if level is None else f"{numbers} ({'nearest ' * (unit in poll.astray)}level {level})"


def _units(source: Source, value: float | None) -> Iterator[str]:
    if value is None or source.point.volts or not source.standard_unit or not _unusual(source, value):
        return
    guesses = {f"with scale = {source.point.scale * factor:g}": value * factor for factor in (0.1, 0.01, 10)}
    for name in ("F", "K", "fraction", "W") if source.point.unit is None else ():
        if (unit := unit_named(name)).standard == source.standard_unit:
            guesses[f'with unit = "{name}"'] = unit.of(value)
    for change, guess in guesses.items():
        if not _unusual(source, guess):
            yield f"{change} it would be {guess:.4g} {source.standard_unit}"
