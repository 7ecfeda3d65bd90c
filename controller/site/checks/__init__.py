"""What must hold between the site file's tables. The core and the gate rely on each of these."""

from controller.core.equipment import Equipment
from controller.core.limits import limits_of
from controller.errors import Refused
from controller.schema import Site
from controller.schema.values import Faults, nearest
from controller.site.checks.equipment import equipment_faults, setpoint_faults, timetable_faults, unventilated
from controller.site.checks.forecasts import forecast_faults
from controller.site.checks.points import device_faults, output_faults, sensor_faults

SENSORS_OF = {
    "temperature": ("room_temperature",),
    "humidity": ("room_humidity",),
    "module_temperature": ("module_temperatures",),
    "dew_point_margin": ("room_temperature", "room_humidity", "module_temperatures"),
    "co2": ("co2",),
    "pm25": ("pm25",),
    "pm10": ("pm10",),
}
BANDS = {"room temperature": "temperature", "room humidity": "humidity"}


def faults_of(site: Site) -> Faults:
    """Each key that is wrong, and why. A later round relies on the one before."""
    if faults := list(device_faults(site)):
        yield from faults
        return
    yield from sensor_faults(site)
    yield from forecast_faults(site)
    yield from _unwatched_limits(site)
    yield from output_faults(site)
    yield from _handover_faults(site)
    if faults := list(equipment_faults(site)):
        yield from faults
        return
    try:
        equipment = Equipment(site.actuators)
    except Refused as too_many:
        yield "actuators", str(too_many).removeprefix("actuators: ")
        return
    yield from _band_faults(site)
    if site.site.mode != "shadow" and (cause := unventilated(site)):
        yield "site.mode", f'{cause} before mode = "{site.site.mode}"'
    yield from setpoint_faults(site)
    yield from timetable_faults(site, equipment)


def _unwatched_limits(site: Site) -> Faults:
    for limit, needed in SENSORS_OF.items():
        for name in needed if getattr(site.limits, limit) is not None else ():
            if name not in site.sensors:
                close = nearest(name, site.sensors.keys() - {n for each in SENSORS_OF.values() for n in each})
                hint = f"; is it the one named {close.removeprefix('did you mean ')}" * close.endswith("?")
                yield f"limits.{limit}", f"it needs a sensor named {name}{hint}"


def _band_faults(site: Site) -> Faults:
    rows = limits_of(site)
    if not rows:
        yield "limits", "give at least one limit: the supervisor has nothing else to hold a policy to"
    for quantity, key in BANDS.items():
        least = sum(row.margin + row.hysteresis for row in rows if row.quantity == quantity)
        if (band := getattr(site.limits, key)) and band[1] - band[0] < least - 1e-9:
            cause = f"the band must be at least {least:g} wide, or the rules for its two ends would fight"
            yield f"limits.{key}", f"{cause}; widen it, or lower `{key}_accuracy` if the sensor is better"


def _handover_faults(site: Site) -> Faults:
    mode, handover = site.site.mode, site.handover
    commanded = [unit.writes[0].relinquishes for unit in site.actuators.values()]
    if mode == "trial" and not handover.remote and not all(commanded):
        yield "handover.remote", "a trial needs it, to give the legacy controller its turns"
    if mode == "shadow" or handover.heartbeat:
        return
    if any(commanded):
        cause = "a BACnet command outlives this computer, so the building system must watch a heartbeat"
        yield "handover.heartbeat", f'mode = "{mode}" needs it, and `protected_by` will not do: {cause}'
        return
    without = f'without a heartbeat in [handover], mode = "{mode}" needs'
    if not site.site.protected_by:
        yield "site.protected_by", f"{without} you to say what protects the room if this computer dies"
    for name, unit in site.actuators.items():
        if unit.release is None:
            yield f"actuators.{name}.release", f'{without} a level to leave it at on a stop, or "as-found"'
