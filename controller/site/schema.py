"""The site file's top level."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from controller.site.actuators import Actuator, Requirement
from controller.site.log_mapping import LogMapping
from controller.site.points import Alarms, Device, Handover, Interlock, Point, Threshold
from controller.site.records import JournalSettings, Metrics, Publish, Trial
from controller.site.values import Seconds, Table, Weekly

Kind = Literal["battery-room", "station"]


class Settings(Table):
    name: str
    kind: Kind
    timezone: ZoneInfo
    mode: Literal["shadow", "trial", "active"] = "shadow"
    policy: str = "rules"  # "rules", a shipped policy, or the path of an .onnx file (absolute once loaded)
    state_dir: Path = Path("state")  # absolute once loaded
    decide_every: Seconds = 900.0
    tick: Seconds = 10.0
    stagger: Seconds = 0.0
    protected_by: str | None = None


class Limits(Table):
    temperature: tuple[float, float] | None = None
    humidity: tuple[float, float] | None = None
    module_temperature: float | None = None
    dew_point_margin: float | None = None
    co2: float | None = None
    pm25: float | None = None
    pm10: float | None = None
    temperature_accuracy: float = 0.5
    humidity_accuracy: float = 2.0


class Objective(Table):
    dust_weight: float = 2.2


class Rate(Weekly):
    """The price of a kWh during some hours. A later rate replaces an earlier one where they overlap."""

    price: float


class Site(Table):
    site: Settings
    devices: dict[str, Device]
    sensors: dict[str, Point | tuple[Point, ...]]
    actuators: dict[str, Actuator]
    limits: Limits
    interlocks: dict[str, Interlock | Threshold] = {}
    handover: Handover = Handover()
    alarms: Alarms = Alarms()
    require: tuple[Requirement, ...] = ()
    objective: Objective = Objective()
    tariff: tuple[Rate, ...] = ()
    plant: dict[str, float] = {}  # sizes of the simulated plant, by name
    log: LogMapping = LogMapping()
    journal: JournalSettings = JournalSettings()
    trial: Trial = Trial()
    metrics: Metrics | None = None
    publish: Publish | None = None

    def points(self) -> Iterator[tuple[str, Point]]:
        """Every point, with its key in the file. The points of a list share one key."""
        tables: dict[str, object] = {f"sensors.{name}": given for name, given in self.sensors.items()}
        tables |= {f"interlocks.{name}": given for name, given in self.interlocks.items()}
        tables |= {f"devices.{name}.healthy": device.healthy for name, device in self.devices.items()}
        for name, actuator in self.actuators.items():
            keys = ("write", "feedback", "running", "available")
            tables |= {f"actuators.{name}.{key}": getattr(actuator, key) for key in keys}
        tables |= {"handover.remote": self.handover.remote, "handover.heartbeat": self.handover.heartbeat}
        tables["alarms.output"] = self.alarms.output
        for key, given in tables.items():
            for point in given if isinstance(given, tuple) else [given]:
                if isinstance(point, Point):
                    yield key, point
