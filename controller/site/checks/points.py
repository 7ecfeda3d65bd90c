"""Checks of the site's points against its devices, and against each other."""

import difflib
import re
from collections.abc import Hashable, Iterator

from controller.core.snapshot import Readings
from controller.field.poll import held_at
from controller.schema import Site
from controller.schema.actuators import Actuator
from controller.schema.endpoints import SCHEMES
from controller.schema.points import Output, Point, Threshold, Write
from controller.schema.quantities import SENSORS
from controller.schema.units import UNITS, unit_named
from controller.schema.values import Faults, no_such

MOST_VALUES = 10_000
RESERVED = {*Readings._fields, "time", "in_charge"} - SENSORS.keys()  # columns of the journal


def device_faults(site: Site) -> Faults:
    if (count := sum(point.count for _, point in site.points())) > MOST_VALUES:
        yield "sensors", f"the site has {count:,} values to read, and the limit is {MOST_VALUES:,}"
        return
    endpoints = {name: device.endpoint for name, device in site.devices.items()}
    first: dict[tuple[str, int], str] = {}
    for name, at in endpoints.items():
        other = first.setdefault((at.host, at.port), name)
        if endpoints[other] != at:
            yield f"devices.{name}.url", f"it is the same port as {other}'s, with other settings"
    users = [(key, point.device, point.protocol) for key, point in site.points()]
    users += [("publish", site.publish.device, SCHEMES["mqtt"])] if site.publish else []
    for key, name, protocol in users:
        if name not in endpoints:
            yield f"{key}.device", no_such("device", name, endpoints)
        elif (own := endpoints[name].protocol) is not protocol:
            wanted, given = own.located_by[0], protocol.located_by[0]
            lack = f"needs a `{wanted}`" if protocol.has_paths else f"has no {given}s"
            yield f"{key}.device", f"{name} is {own.device_is}, which {lack}"


def sensor_faults(site: Site) -> Faults:
    taken = dict.fromkeys(RESERVED, "a column of the journal")
    for table in ("sensors", "interlocks", "actuators"):
        for name in getattr(site, table):
            if name in taken:
                yield f"{table}.{name}", f"that name is taken by {taken[name]}"
            taken[name] = f"one of the {table}"
    for group in sorted({unit.group or "" for unit in site.actuators.values()} & site.actuators.keys()):
        yield f"actuators.{group}", "that name is taken by a group"

    absent = {_letters(name): name for name in SENSORS if name not in site.sensors}
    for name, given in site.sensors.items():
        points = given if isinstance(given, tuple) else (given,)
        if name not in SENSORS:
            if meant := _meant(_letters(name), absent):
                yield f"sensors.{name}", f"did you mean {meant}? An extra sensor needs a name less like it"
            continue
        standard = SENSORS[name].unit
        for point in points:
            derived = point.volts is not None or (name == "hvac_power" and point.kwh_per_count)
            if not derived and unit_named(point.unit or standard).standard != standard:
                choices = [spelt for spelt, unit in UNITS.items() if unit.standard == standard]
                choices += ["kWh"] * (name == "hvac_power") + ["A with `volts`"] * (standard == "kW")
                yield f"sensors.{name}.unit", f"{point.unit!r} is not a unit of it; use {', '.join(choices)}"

    for key, point in site.points():
        if point.volts is not None and (cause := _wrong_volts(site, key.removeprefix("sensors."), point)):
            yield f"{key}.volts", cause
        if point.aggregate and key != "sensors.module_temperatures":
            yield f"{key}.aggregate", "it is for module_temperatures"
    yield from _one_sided_modules(site)
    for name, interlock in site.interlocks.items():
        if isinstance(interlock, Threshold) and interlock.sensor not in site.sensors:
            yield f"interlocks.{name}.sensor", no_such("sensor", interlock.sensor, site.sensors)


def claims(site: Site) -> Iterator[tuple[str, Output, list[Hashable]]]:
    """Each output with its key, and what it occupies. Nothing else may write any of that."""
    return ((k, o, [*site.devices[o.device].claims(o)]) for k, o in site.points() if isinstance(o, Output))


def output_faults(site: Site) -> Faults:
    owners: dict[Hashable, str] = {}
    for key, output, places in claims(site):
        if other := next((owners[place] for place in places if place in owners), None):
            yield f"{key}.{output.protocol.located_by[-1]}", f"{output.place} is already written by {other}"
        owners |= dict.fromkeys(places, key)
        if output.relinquishes and site.devices[output.device].priority is None:
            yield f"devices.{output.device}.priority", "a device with outputs needs it: a free one, like 10"
        values = (*output.values, *output.start) if isinstance(output, Write) else (0, 1)
        try:
            if any(output.protocol.held(output, value) is None for value in values):
                raise ValueError("a value is too small or too large to be read back")
        except ValueError as error:
            yield f"{key}{'.values' * isinstance(output, Write)}", str(error)
            return

    for name, unit in site.actuators.items():
        if len({write.relinquishes for write in unit.writes}) > 1:
            yield f"actuators.{name}.write", "either all of a unit's writes are BACnet commands, or none is"
        yield from ((f"actuators.{name}.setpoints", cause) for cause in _rounded_setpoints(unit))
        words = held_at(unit)
        if twin := next((level for level, each in enumerate(words) if words.index(each) < level), None):
            cause = f"levels {words.index(words[twin])} and {twin} would write the same; check `scale` too"
            yield f"actuators.{name}.write.values", cause
        if unit.refresh is not None and unit.refresh < site.site.tick:
            yield f"actuators.{name}.refresh", "it cannot be shorter than `tick`"


def _one_sided_modules(site: Site) -> Faults:
    kinds = {point.aggregate for key, point in site.points() if key == "sensors.module_temperatures"}
    if kinds == {"min"} and site.limits.module_temperature is not None:
        yield "limits.module_temperature", 'it needs the hottest cell; add a point with aggregate = "max"'
    if kinds == {"max"} and site.limits.dew_point_margin is not None:
        yield "limits.dew_point_margin", 'it needs the coldest cell; add a point with aggregate = "min"'


def _rounded_setpoints(unit: Actuator) -> Iterator[str]:
    for write in (write for write in unit.writes if write.values == unit.setpoints):
        for setpoint in unit.setpoints:
            if abs((held := write.protocol.held(write, setpoint) or 0.0) - setpoint) > 1e-3:
                yield (
                    f"{setpoint:g} would be written as {held:g}, since {write.place} counts in steps of "
                    f"{abs(write.scale):g}; give a setpoint that it can hold, or mend `scale`"
                )


def _wrong_volts(site: Site, name: str, point: Point) -> str | None:
    if name not in SENSORS or SENSORS[name].unit != "kW" or point.unit != "A":
        return 'it is for battery_power or hvac_power, with unit = "A"'
    if not isinstance(point.volts, str):
        return None
    if (other := site.sensors.get(point.volts)) is None:
        return no_such("sensor", point.volts, site.sensors)
    one_voltage = isinstance(other, Point) and other.count == 1 and other.unit == "V"
    return None if one_voltage else f'{point.volts} must be one value, with unit = "V"'


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _meant(letters: str, absent: dict[str, str]) -> str | None:
    """A known sensor that the site lacks, of which this is a slip or an abbreviation."""
    close = difflib.get_close_matches(letters, absent, 1, 0.88)
    close += [known for known in absent if len(letters) > 7 and known.startswith(letters)]
    close += [known for known in absent if sorted(known) == sorted(letters.replace("0", "o"))]
    return absent[close[0]] if close else None
