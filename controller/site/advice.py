"""What is allowed in a site file, but is more often a slip than a choice."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from controller.core.effects import effects
from controller.core.rulebook import Rulebook
from controller.core.snapshot import Readings
from controller.schema import Site
from controller.schema.points import Point, Threshold
from controller.schema.quantities import SENSORS
from controller.site.checks.equipment import unventilated
from controller.site.document import Document

AIRED = ("temperature", "humidity", "pm25", "pm10")  # limits that outdoor air may help or harm
# A damp and dusty room in cool, dry, clean weather: whatever can ever help against a limit does so here.
BEST_CASE = Readings(25.0, 95.0, 20.0, 20.0, pm25=50.0, pm10=100.0, outdoor_pm25=0.0, outdoor_pm10=0.0)


def advice(book: Rulebook, written: Document) -> Iterator[str]:
    """`written` is what the files say, without the environment."""
    yield from _safety(book)
    yield from _points(book.site)
    yield from _devices(book.site, written.table("devices"))
    now = datetime.now(UTC)
    here, there = now.astimezone(), now.astimezone(book.site.site.timezone)
    if (dated := [day for day in book.site.site.holidays if len(day) > 5]) and max(dated) < f"{now:%F}":
        yield f"The last of the dated `holidays`, {max(dated)}, has passed. Add the coming year's."
    if here.utcoffset() and here.utcoffset() != there.utcoffset():
        yield f"It is {there:%H:%M} in {there.tzinfo} and {here:%H:%M} on this computer. Is `timezone` right?"


def fleet_advice(sites: list[Site]) -> Iterator[str]:
    ports: dict[int, list[str]] = {}
    for site in sites:
        if site.metrics:
            ports.setdefault(site.metrics.port, []).append(site.site.name)
    for port, names in ports.items():
        if len(names) > 1:
            yield f"{', '.join(names)} all serve metrics on port {port}. On one computer, each needs its own."


def _safety(book: Rulebook) -> Iterator[str]:
    site = book.site
    if all(isinstance(interlock, Threshold) for interlock in site.interlocks.values()):
        yield "No interlock is wired in. Add the fire system's contact, so that a fire stops all writing."
    released = all(unit.release is not None for unit in site.actuators.values())
    if not site.handover.heartbeat and not (site.site.protected_by and released):
        yield "To leave shadow it will need a heartbeat, or `protected_by` and a `release` for each actuator."
    for name, unit in site.actuators.items():
        if unit.role == "cooling" and unit.coil != "chilled-water" and not (unit.min_off or unit.setpoints):
            yield f"{name} has no `min_off`. A compressor needs one, usually 3 to 10 minutes."
        if any(write.start for write in unit.writes) and unit.refresh is None:
            yield f"{name} has no `refresh`. Most drives trip when nothing writes to them for a while."
    if cause := unventilated(site):
        yield f"It cannot leave shadow yet: {cause}."
    lowered = effects(np, book.effects, BEST_CASE)  # the first mode has everything off
    for row in book.limits.rows:
        if lowered[row.effect].max() <= lowered[row.effect][0] and row.name != "coldest module":
            yield f'Nothing can be switched on against "{row.name}", so that limit may not be held.'
    if book.effects.ventilates:
        wanted = [f"outdoor_{limit}" for limit in AIRED if getattr(site.limits, limit) is not None]
        if lacking := [name for name in wanted if name not in site.sensors]:
            yield f"Without {', '.join(lacking)}, the supervisor cannot tell when the blowers help."


def _points(site: Site) -> Iterator[str]:
    volts = {point.volts for _, point in site.points()}
    if extra := [name for name in site.sensors if name not in SENSORS and name not in volts]:
        shown = ", ".join(extra[:8]) + f" and {len(extra) - 8:,} more" * (len(extra) > 8)
        yield f"Extra sensors are recorded, but no limit or policy looks at them: {shown}."
    on: dict[str, dict[str, Point]] = {name: {} for name in site.devices}
    for key, point in site.points():
        on[point.device][key] = point
    active = site.site.mode == "active"
    yield from dict.fromkeys(
        s for name, d in site.devices.items() for s in d.protocol.advice(d, on[name], active)
    )


def _devices(site: Site, written: Document) -> Iterator[str]:
    used = {point.device for _, point in site.points()} | ({site.publish.device} if site.publish else set())
    used |= {written.table(name).get("via", "") for name in written}
    for name in site.devices:
        given = written.table(name)
        if name not in used:
            yield f"No point is on the device {name}."
        if "password" in given or re.search(r"://[^/]*:[^/]*@", str(given.get("url"))):
            yield f"{name}'s password is in the file. Give it in the environment or as a systemd credential."
