"""Actuators, and what the site requires of them."""

from typing import Any, Literal

from pydantic import model_validator

from controller.site.points import Contact, Feedback, Write
from controller.site.units import unit_named
from controller.site.values import Seconds, Table, Weekly

Role = Literal["cooling", "heating", "humidifier", "dehumidifier", "fan", "blower"]


class Actuator(Table):
    role: Role
    kw: tuple[float, ...]  # for each level; with `setpoints`, [idle, running]
    write: Write | tuple[Write, ...]
    fallback: int
    release: int | Literal["as-found"] | None = None
    min_off: Seconds = 0.0
    min_on: Seconds = 0.0
    run_on: Seconds = 0.0  # what this unit `needs` keeps running for so long after it stops
    starts_per_hour: float | None = None
    needs: dict[str, tuple[int, ...]] = {}
    filters: bool = False
    catches: tuple[float, float] = (0.3, 0.7)  # a blower's filter: share of fine and of coarse dust
    group: str | None = None
    setpoints: tuple[float, ...] = ()
    running: Contact | None = None
    write_every: Seconds | None = None
    feedback: Feedback | None = None
    available: Contact | None = None
    settle: Seconds = 0.0
    refresh: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _setpoints_are_the_values(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("setpoints") and isinstance(given.get("write"), dict):
            return given | {"write": {"values": given["setpoints"]} | given["write"]}
        return given

    @property
    def level_count(self) -> int:
        return len(self.setpoints or self.kw)

    @property
    def writes(self) -> tuple[Write, ...]:
        return self.write if isinstance(self.write, tuple) else (self.write,)

    @property
    def setpoints_c(self) -> tuple[float, ...]:
        unit = unit_named(self.writes[0].unit)
        return tuple(setpoint * unit.gain + unit.shift for setpoint in self.setpoints)

    @property
    def write_every_s(self) -> float:
        """How long a level stands before the policy may change it. A setpoint wears the unit's memory."""
        if self.write_every is not None:
            return self.write_every
        return 3600.0 if self.setpoints else 0.0


class Requirement(Weekly):
    """Keep `count` of these actuators (or groups) at a level of `at_least`, or all of them `at_most`."""

    actuators: tuple[str, ...]
    at_least: int | None = None
    at_most: int | None = None
    count: int = 1
