"""A site file read back in plain words, so that its author can see what was understood."""

from calendar import month_abbr
from collections import Counter
from collections.abc import Iterable, Iterator

from controller.core.equipment import Bank
from controller.core.rulebook import Rulebook
from controller.schema import Site
from controller.schema.points import Interlock, Point, Threshold
from controller.schema.values import DAYS, MINUTES_A_DAY, SECONDS_IN, Weekly

MODES = {
    "shadow": "In shadow: it decides and records, and writes nothing.",
    "trial": "On trial: it WRITES during its turns, and leaves the others to the legacy controller.",
    "active": "Active: it WRITES to the equipment.",
}
MOST_SENSORS_SHOWN = 40


def summary(book: Rulebook) -> dict[str, list[str]]:
    """Sentences, under headings."""
    site, settings = book.site, book.site.site
    decides = (
        "The built-in rules decide at every scan."
        if settings.policy == "rules"
        else f"The policy {settings.policy} decides every {duration(settings.decide_every)}."
    )
    sensors = [
        f"{key.removeprefix('sensors.')}: {', '.join([p.place, *point_details(p)])}"
        for key, p in site.points()
        if p.is_measurement
    ]
    if (more := len(sensors) - MOST_SENSORS_SHOWN) > 0:
        sensors[MOST_SENSORS_SHOWN:] = [f"and {more:,} more"]
    return {
        f"{settings.name}: a {settings.kind.replace('-', ' ')} in {settings.timezone}": [
            MODES[settings.mode],
            f"It scans every point and checks the limits every {duration(settings.tick)}. {decides}",
            f"The equipment has {len(book.equipment.modes):,} modes, or combinations of levels.",
            _handover(site),
            f"The journal and timers are in {settings.state_dir}.",
        ],
        "Devices": list(_devices(site)),
        "Sensors": sensors,
        "Interlocks": list(_interlocks(site)),
        "Equipment": [_bank(bank) for bank in book.equipment.banks],
        "Limits, highest priority first": [
            f"{row.quantity}: at {'most' if row.sign > 0 else 'least'} {row.bound:.4g} {row.unit}; "
            f"the supervisor acts from {row.bound - row.sign * row.margin:.4g}"
            for row in book.limits.rows
        ],
        "Required": list(requirements(site)),
        "Tariff": [f"{_when(rate)}{_season(rate.months)}: {rate.price:g} a kWh" for rate in site.tariff],
        "Forecasts": [
            f"{name}: {each.device} {each.topic or ''}".strip() for name, each in site.forecasts.items()
        ],
        "Holidays, which count as Sundays": [", ".join(settings.holidays)] * bool(settings.holidays),
    }


def _season(months: tuple[int, ...]) -> str:
    return f", in {', '.join(month_abbr[month] for month in months)}" * (len({*months}) < 12)


def duration(seconds: float) -> str:
    unit = next((unit for unit in ("d", "h", "min") if seconds and seconds % SECONDS_IN[unit] == 0), "s")
    return f"{seconds / SECONDS_IN[unit]:g} {unit}"


def point_details(point: Point) -> list[str]:
    details = {
        f"{point.count} values": point.count > 1,
        **dict.fromkeys(point.protocol.details(point), True),
        f"× {point.scale:g}": point.scale != 1,
        f"{point.offset:+g}": point.offset,
        f"in {point.unit}": point.unit,
        f"times {point.volts}{' V' * isinstance(point.volts, float)}": point.volts,
        f"the {'hottest' if point.aggregate == 'max' else 'coldest'} cell": point.aggregate,
    }
    return [text for text, shown in details.items() if shown]


def _handover(site: Site) -> str:
    if beat := site.handover.heartbeat:
        return f"If this computer dies, {site.other_controller} must notice that {beat.place} stands still."
    protection = site.site.protected_by or "nothing"
    return f"There is no heartbeat. If this computer dies, the room relies on: {protection}."


def _devices(site: Site) -> Iterator[str]:
    points = Counter(point.device for _, point in site.points())
    for name, device in site.devices.items():
        login = f", as {device.username}" if device.username else ""
        unit = f"id {device.id} at " * device.protocol.polled
        count = f"{points[name]} point{'s' * (points[name] != 1)}"
        priority = f", commanded at priority {device.priority}" if device.priority else ""
        yield f"{name}: {unit}{device.url}{login}, with {count}{priority}"


def trips_when(interlock: Interlock | Threshold) -> str:
    if isinstance(interlock, Threshold):
        return f"{interlock.sensor} is above {interlock.above:g}"
    states = " or ".join(f"{value:g}" for value in interlock.when or [0])
    return f"{interlock.place} is {'not ' * (interlock.invert == bool(interlock.when))}{states}"


def _interlocks(site: Site) -> Iterator[str]:
    for name, interlock in site.interlocks.items():
        after = "stays so until `resume`" if interlock.latch else "clears by itself"
        yield f"{name}: trips when {trips_when(interlock)}, and {after}"


def _bank(bank: Bank) -> str:
    unit = bank.actuator
    details = {
        f"{unit.role} at {_listed(unit.kw)} kW": True,
        f"{', '.join(bank.units)} take turns": unit.group,
        f"setpoints {_listed(unit.setpoints_c)} °C": unit.setpoints,
        f"stops at {_listed(unit.stops_c)} and starts at {_listed(unit.starts_c)} °C": unit.setpoints,
        f"written to {' then '.join(write.place for write in unit.writes)}": not unit.group,
        **{f"needs {name} at {_listed(levels)}": True for name, levels in unit.needs.items()},
        f"minimum off time {duration(unit.min_off)}": unit.min_off,
        f"minimum on time {duration(unit.min_on)}": unit.min_on,
        f"falls back to level {unit.fallback}": True,
        f"released at {unit.release}": unit.release is not None,
    }
    return f"{bank.name}: {'; '.join(text for text, shown in details.items() if shown)}"


def requirements(site: Site) -> Iterator[str]:
    for row in site.require:
        names = ", ".join(row.actuators)
        if row.at_least is not None:
            alone = len(row.actuators) == 1 and names in site.actuators
            units = names if alone else f"at least {row.count} of {names}"
            yield f"{_when(row)}: {units} at level {row.at_least} or above"
        if row.at_most is not None:
            yield f"{_when(row)}: none of {names} above level {row.at_most}"


def _when(span: Weekly) -> str:
    days = "every day" if {*span.days} == {*DAYS} else ", ".join(span.days)
    hours = "–".join(f"{minute // 60:02}:{minute % 60:02}" for minute in span.hours)
    return days if span.hours == (0, MINUTES_A_DAY) else f"{days} {hours}"


def _listed(numbers: Iterable[float]) -> str:
    return "/".join(f"{number:.4g}" for number in numbers)
