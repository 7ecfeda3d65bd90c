"""The site file's top level."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator

from controller.schema.actuators import Actuator, Requirement
from controller.schema.extremes import aggregates
from controller.schema.forecasts import Forecast, Forecastable, Rate
from controller.schema.limits import Limits
from controller.schema.log_mapping import LogMapping
from controller.schema.points import Alarms, Device, Handover, Interlock, Point, Threshold, with_own_names
from controller.schema.records import JournalSettings, Metrics, Publish, Trial
from controller.schema.values import Faults, FilePath, Holiday, Name, Seconds, Table, nearest, one_or_list

Kind = Literal["battery-room", "station"]


def _zone(name: object) -> ZoneInfo:
    try:
        return name if isinstance(name, ZoneInfo) else ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        zones = sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")
        hint = nearest(name, zones)
        raise ValueError(
            f"{name!r} is not a time zone; "
            + (hint if hint.endswith("?") else 'write it like "Europe/Paris"')
        ) from None


def _contact_or_threshold(given: object) -> str:
    on_sensor = isinstance(given, dict) and given.keys() & {"sensor", "above"}
    return "{threshold}" if on_sensor or isinstance(given, Threshold) else "{}"


Sensor = Annotated[
    Annotated[Point, Tag("{}")] | Annotated[tuple[Point, ...], Field(min_length=1), Tag("[]")],
    Discriminator(one_or_list),
]
AnyInterlock = Annotated[
    Annotated[Interlock, Tag("{}")] | Annotated[Threshold, Tag("{threshold}")],
    Discriminator(_contact_or_threshold),
]


class Settings(Table):
    """The site as a whole."""

    name: Name
    """It names the journal and the other state files, so changing it starts them afresh."""
    kind: Kind
    """A closed room that is cooled, or a space that is ventilated against dust."""
    timezone: Annotated[ZoneInfo, BeforeValidator(_zone)]
    """For hours and days, like "Europe/Paris"."""
    holidays: tuple[Holiday, ...] = Field((), max_length=2000)
    """Days that every timetable and tariff takes for a Sunday: 2027-04-05, or "12-25" for each year."""
    mode: Literal["shadow", "trial", "active"] = "shadow"
    """Shadow never writes. Trial takes turns with the legacy controller."""
    policy: str = Field("rules", min_length=1, max_length=1000, pattern=r"^[^\x00]*$")
    """Either "rules", the name of a shipped policy, or the path of an .onnx file."""
    state_dir: FilePath = Path("state")
    """Where the journal and the timers are kept."""
    decide_every: Seconds = Field(900.0, le=86400)
    """How often the policy is asked."""
    tick: Seconds = Field(10.0, ge=0.01, le=300)
    """How often everything is read and the supervisor looks."""
    stagger: Seconds = Field(0.0, le=600)
    """The least time between one start and the next."""
    protected_by: str | None = Field(None, pattern=r"\S", max_length=1000)
    """At a site without a heartbeat, in your own words: what protects the room if this computer dies."""

    def faults(self) -> Faults:
        if self.decide_every < self.tick:
            yield "decide_every", "it cannot be shorter than `tick`"


class Objective(Table):
    """What a policy is trained for and judged by, besides energy."""

    dust_weight: float = Field(2.2, ge=0, le=1000)
    """At a station: the kW that 1 µg/m³ less of PM2.5 + PM10 is worth. Where `[[require]]` gives hours of
    ventilation, only those hours count."""
    cell_temperature_weight: float = Field(0.0, ge=0, le=1000)
    """In a battery room: the kW that 1 K less of mean cell temperature is worth. Cooler cells last longer."""


class Site(Table):
    """An Airwarden site file."""

    site: Settings
    devices: dict[Name, Device] = Field(min_length=1, max_length=250)
    sensors: dict[Name, Sensor]
    actuators: dict[Name, Actuator] = Field(min_length=1, max_length=64)
    limits: Limits
    interlocks: dict[Name, AnyInterlock] = Field({}, max_length=250)
    handover: Handover = Handover()
    alarms: Alarms = Alarms()
    require: tuple[Requirement, ...] = Field((), max_length=50)
    objective: Objective = Objective()
    tariff: tuple[Rate, ...] = Field((), max_length=200)
    forecasts: dict[Forecastable, Forecast] = {}
    """What a policy is told of the hours ahead. A `price` here replaces the tariff's while it is known."""
    plant: dict[str, float] = {}
    """The sizes of the simulated room: see [Plant keys](#plant-keys)."""
    log: LogMapping = LogMapping()
    journal: JournalSettings = JournalSettings()
    trial: Trial = Trial()
    metrics: Metrics | None = None
    publish: Publish | None = None

    _own_points_know_their_device = field_validator("devices", mode="before")(with_own_names)

    @property
    def other_controller(self) -> str:
        """What to call whatever takes the equipment at a handover."""
        commanded = any(write.relinquishes for unit in self.actuators.values() for write in unit.writes)
        return "the building system" if commanded else "the PLC"

    @property
    def banks(self) -> dict[str, dict[str, Actuator]]:
        """The units of each group, and each other actuator by itself."""
        banks: dict[str, dict[str, Actuator]] = {}
        for name, unit in self.actuators.items():
            banks.setdefault(unit.group or name, {})[name] = unit
        return banks

    @property
    def waits_after_outage(self) -> bool:
        """An outage may hide a latch. But with no PLC, to wait would leave the room with no control."""
        return self.handover.has_plc and any(interlock.latch for interlock in self.interlocks.values())

    def probes(self, sensor: str) -> int:
        """How many values a sensor gives."""
        return len(aggregates(self.sensors.get(sensor, ())))

    def points(self) -> Iterator[tuple[str, Point]]:
        """Every point, with its key in the file. The points of a list share one key."""
        tables: dict[str, object] = {f"sensors.{name}": given for name, given in self.sensors.items()}
        tables |= {f"interlocks.{name}": given for name, given in self.interlocks.items()}
        tables |= {f"devices.{name}.healthy": device.healthy for name, device in self.devices.items()}
        for name, device in self.devices.items():
            tables |= {f"devices.{name}.alarms.{alarm}": point for alarm, point in device.alarms.items()}
        for name, actuator in self.actuators.items():
            keys = ("write", "feedback", "running", "available")
            tables |= {f"actuators.{name}.{key}": getattr(actuator, key) for key in keys}
        tables |= {"handover.remote": self.handover.remote, "handover.heartbeat": self.handover.heartbeat}
        tables["alarms.output"] = self.alarms.output
        for key, given in tables.items():
            for point in given if isinstance(given, tuple) else [given]:
                if isinstance(point, Point):
                    yield key, point
