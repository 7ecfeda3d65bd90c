"""The site as of a recent tick. `status`, the dashboard, the metrics and MQTT all show this."""

import time
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, computed_field

from controller.errors import Refused
from controller.journal import Alarm, InCharge, state_file
from controller.site import Site

FILE = "live.json"
QUIET_TICKS = 3  # it is renewed at each change, and else this often: doing so costs as much as a decision


class Reading(BaseModel):
    value: float | None  # of an array, the mean of its good elements
    lowest: float | None = None
    highest: float | None = None
    unit: str
    age_s: float | None
    problem: str | None


class Limit(BaseModel):
    name: str
    quantity: str
    unit: str
    ceiling: bool
    bound: float
    value: float | None
    state: Literal["inside", "close", "outside", "unknown"]


class Unit(BaseModel):
    running: int | None
    proposed: int
    result: int
    top: int  # its highest level
    compressor: bool | None = None  # of a unit on a setpoint
    resting_s: float = 0  # until it may be raised a level
    held: int | None = None
    locked: str | None = None  # the reason
    writes: int = 0  # ever; some units keep them in memory that wears out


class Reason(BaseModel):
    rule: str
    text: str


class Live(BaseModel):
    version: Literal[1] = 1
    site: str
    mode: str
    policy: str
    at: datetime  # of the tick
    written_at: float  # by the PC's own clock, which a simulation's is not
    stale_after_s: float
    stopped: bool = False  # it was told to stop; one that died says nothing, and goes stale
    in_charge: InCharge
    why: str
    source: Literal["policy", "rules", "hold"]
    readings: dict[str, Reading]
    limits: list[Limit]
    units: dict[str, Unit]
    reasons: list[Reason]
    conflicts: list[Reason]
    hold_left_s: float | None
    alarms: list[Alarm]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def age_s(self) -> float:
        return round(time.time() - self.written_at, 1)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def daemon(self) -> Literal["running", "stopped", "silent"]:
        """Silent: it died or hangs."""
        return "stopped" if self.stopped else "silent" if abs(self.age_s) > self.stale_after_s else "running"

    @classmethod
    def load(cls, site: Site) -> Self | None:
        """None if the daemon has never run."""
        path = state_file(site, FILE)
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):  # a power cut can leave it empty
            return None
        except OSError as error:
            raise Refused(f"{path}: {error.strerror}") from None
