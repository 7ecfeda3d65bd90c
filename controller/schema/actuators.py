"""Actuators, and what the site requires of them."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, model_validator

from controller.schema.points import Contact, Feedback, Write, with_defaults
from controller.schema.units import unit_named
from controller.schema.values import ConfigError, Faults, Name, Seconds, Table, Weekly, one_or_list

Role = Literal["cooling", "heating", "humidifier", "dehumidifier", "fan", "blower", "damper"]
Level = Annotated[int, Field(ge=0, le=1000)]
Kelvin = Annotated[float, Field(ge=-15, le=15)]
Share = Annotated[float, Field(ge=0, le=1)]
Writes = Annotated[
    Annotated[Write, Tag("{}")] | Annotated[tuple[Write, ...], Field(min_length=1, max_length=8), Tag("[]")],
    Discriminator(one_or_list),
]

MOST_LEVELS = 16
DAY_S = 86400
USUAL_FILTER = (0.6, 0.9)
SETPOINTS_C = {"cooling": (0, 50), "heating": (-20, 35)}
ROLES_OF_KEY = {
    "flow": ("fan", "blower"),
    "fan": ("damper",),
    "outdoor_share": ("damper",),
    "coil": ("cooling",),
}


class Actuator(Table):
    """One piece of equipment, with levels from 0 up. Level 0 is off, or else a damper's least opening or
    the setpoint at which a unit works least. Gas and smoke exhaust must never be actuators."""

    role: Role
    """What it does to the room. A fan moves the room's own air, a blower brings in outdoor air, and a damper
    mixes outdoor air into a fan's."""
    kw: tuple[Annotated[float, Field(ge=0, le=10_000)], ...] = Field(min_length=2, max_length=MOST_LEVELS)
    """Electrical power at each level. With `setpoints`: idle, and while it cools or heats. A damper
    needs none."""
    write: Writes
    """What sets a level: one write, or a list that is sent in order."""
    fallback: Level
    """Its level while a reading that it serves is unknown."""
    release: Level | Literal["as-found"] | None = None
    """Where it is left on a stop, at a site without a heartbeat: a level, or "as-found" at takeover."""
    min_off: Seconds = Field(0.0, le=DAY_S)
    """A level that is left downward is not entered again for this long. Nothing overrides it."""
    min_on: Seconds = Field(0.0, le=DAY_S)
    """It runs at least this long, unless a limit needs it off."""
    run_on: Seconds = Field(0.0, le=DAY_S)
    """What it `needs` keeps running this long after it stops, as a fan does after a heater."""
    starts_per_hour: float | None = Field(None, ge=0.05, le=3600)
    """The most that its maker allows."""
    needs: dict[Name, tuple[Level, ...]] = {}
    """For other actuators or groups, the least level that they must be at for each of its own."""
    filters: bool = False
    """It takes dust out of the room's air. Unless it is a blower, `catches` is then [0.6, 0.9] by default."""
    catches: tuple[Share, Share] = (0.0, 0.0)
    """The shares of fine and of coarse dust that its filter stops. Without it, a blower has no filter."""
    flow: tuple[Annotated[float, Field(ge=0, le=10_000)], ...] = Field((), max_length=MOST_LEVELS)
    """The air that a fan or a blower moves at each level, in m³/s. Unless given, it is judged from `kw`."""
    fan: Name | None = None
    """For a damper: the fan, or group of fans, whose air it mixes."""
    outdoor_share: tuple[Share, ...] = Field((), max_length=MOST_LEVELS)
    """For a damper: the share of that air which comes from outdoors, at each level."""
    coil: Literal["direct-expansion", "chilled-water"] = "direct-expansion"
    """For cooling. A chilled-water coil has no compressor of its own, and dries the air that it cools."""
    group: Name | None = None
    """Identical units in one group take turns by run hours. The policy picks only how many run."""
    setpoints: tuple[float, ...] = Field((), max_length=MOST_LEVELS)
    """For a unit that cools or heats by its own thermostat: a setpoint for each level, in the `unit` of its
    `write`. They fall for cooling, and rise for heating."""
    band: tuple[Kelvin, Kelvin] = (-0.5, 0.5)
    """With `setpoints`: where it stops and where it starts, in kelvin past the setpoint. Past means warmer
    for cooling, and colder for heating. A unit that stops at its setpoint and starts 3 K above is [0, 3]."""
    running: Contact | None = None
    """With `setpoints`: true while the compressor, or the heater, runs."""
    write_every: Seconds | None = Field(None, le=DAY_S)
    """A level stands this long unless a limit needs it changed. Unless given, 1 h with `setpoints`."""
    feedback: Feedback | None = None
    """What it is seen to do. Unless given, its outputs are read back instead."""
    available: Contact | None = None
    """While this is false, such as a drive in Hand, the unit gets no write."""
    settle: Seconds = Field(0.0, le=3600)
    """How long the read-back or `feedback` may take to follow a write."""
    refresh: Seconds | None = Field(None, gt=0)
    """Write its level again this often, for a device with a watchdog of its own."""

    @model_validator(mode="before")
    @classmethod
    def _implied_keys(cls, given: Any) -> Any:
        """The setpoints are the values to write, and a damper draws nothing."""
        if not isinstance(given, dict):
            return given
        if given.get("setpoints") and "write" in given:
            given = given | {"write": with_defaults(given["write"], values=given["setpoints"])}
        if given.get("role") != "damper":
            return given
        shares = given.get("outdoor_share")
        if not isinstance(shares, list | tuple) or len(shares) < 2:
            raise ConfigError("outdoor_share", "a damper needs a share for each level, like [0.1, 0.5, 1]")
        return {"kw": [0] * len(shares)} | given

    def faults(self) -> Faults:
        for key, roles in ROLES_OF_KEY.items():
            if key in self.model_fields_set and self.role not in roles:
                yield key, f"it is for the role {' or '.join(roles)}, and this is {self.role}"
        if self.role == "damper" and not self.fan:
            yield "fan", "a damper needs the name of the fan whose air it mixes"
        if self.role == "damper" and self.group:
            yield "group", "dampers do not take turns; give one damper several writes"
        for key in ("flow", "outdoor_share"):
            each = getattr(self, key)
            if each and len(each) != self.level_count:
                yield key, f"give one entry for each of the {self.level_count} levels"
            if any(low > high for low, high in pairwise(each)) or (each and not each[-1]):
                yield key, "it must rise with the level"
        if self.setpoints:
            yield from self._setpoint_faults()
        elif self.running:
            yield "running", "it is for a unit on `setpoints`; use `feedback`"
        elif "band" in self.model_fields_set:
            yield "band", "it is for a unit on `setpoints`"
        yield from self._level_faults()

    def _level_faults(self) -> Faults:
        if any(low > high for low, high in pairwise(self.kw)):
            yield "kw", "levels go from off upward, so the power cannot fall"
        count = self.level_count
        source = "setpoints" if self.setpoints else "outdoor_share" if self.outdoor_share else "kw"
        lists: list[tuple[str, tuple[float, ...]]] = [("write.values", w.values) for w in self.writes]
        lists += [("feedback.values", self.feedback.values)] if self.feedback else []
        for key, each in [*lists, *((f"needs.{name}", levels) for name, levels in self.needs.items())]:
            if len(each) != count:
                wanted = f"give one for each of the {count} levels in `{source}`"
                yield key, f"it has {len(each)} entries; {wanted}"
        if self.feedback and len({*self.feedback.values}) == 1:
            yield "feedback.values", "they are all the same, so they show nothing"
        for name, levels in self.needs.items():
            if levels[0] or any(low > high for low, high in pairwise(levels)):
                yield f"needs.{name}", "level 0 needs nothing, and no level needs less than the one below"
        for key, level in (("fallback", self.fallback), ("release", self.release)):
            if isinstance(level, int) and level >= count:
                yield key, f"there is no level {level}; they go from 0 to {count - 1}"

    def _setpoint_faults(self) -> Faults:
        if self.role not in SETPOINTS_C:
            yield "setpoints", 'only role = "cooling" or "heating" can be on setpoints'
        if len(self.setpoints) < 2 or any(self.cools * (a - b) <= 0 for a, b in pairwise(self.setpoints)):
            way = (
                "falling: a higher level cools" if self.role == "cooling" else "rising: a higher level heats"
            )
            yield "setpoints", f"give two or more, {way} more"
        if self.band[0] >= self.band[1]:
            yield "band", "write it as [stops, starts], like [0, 3] or [-1, 1]"
        if self.running is None:
            yield "running", "a unit on `setpoints` needs it, because its timers follow when it runs"
        if len(self.kw) != 2:
            yield "kw", "with `setpoints` it is [idle, running]"
        if all(write.values != self.setpoints for write in self.writes):
            yield "write.values", "leave it out: the `setpoints` are what is written"
        low, high = SETPOINTS_C[self.role]
        if not all(low <= setpoint <= high for setpoint in self.setpoints_c):
            hint = 'for Fahrenheit, give `write` unit = "F"'
            yield "setpoints", f"they must be from {low} to {high} °C; {hint}"

    def setpoint_c(self, outputs: tuple[float | None, ...]) -> float | None:
        """The setpoint among these values of its writes, if it has one."""
        for write, value in zip(self.writes, outputs, strict=False):
            if value is not None and write.values == self.setpoints:
                return round(unit_named(write.unit).of(value), 1)
        return None

    @property
    def level_count(self) -> int:
        return len(self.setpoints or self.kw)

    @property
    def caught(self) -> tuple[float, float]:
        usual = self.filters and self.role != "blower" and "catches" not in self.model_fields_set
        return USUAL_FILTER if usual else self.catches

    @property
    def writes(self) -> tuple[Write, ...]:
        return self.write if isinstance(self.write, tuple) else (self.write,)

    @property
    def setpoints_c(self) -> tuple[float, ...]:
        unit = unit_named(next((w.unit for w in self.writes if w.values == self.setpoints), None))
        return tuple(round(unit.of(setpoint), 9) for setpoint in self.setpoints)

    @property
    def cools(self) -> int:
        """Of a unit on `setpoints`: 1 if it runs when the room is too warm, and -1 when it is too cold."""
        return 1 if self.role == "cooling" else -1

    @property
    def stops_c(self) -> tuple[float, ...]:
        return tuple(setpoint + self.cools * self.band[0] for setpoint in self.setpoints_c)

    @property
    def starts_c(self) -> tuple[float, ...]:
        return tuple(setpoint + self.cools * self.band[1] for setpoint in self.setpoints_c)

    @property
    def write_every_s(self) -> float:
        """How long a level stands before the policy may change it. A setpoint wears the unit's memory."""
        if self.write_every is not None:
            return self.write_every
        return 3600.0 if self.setpoints else 0.0


class Requirement(Weekly):
    """What some actuators must do during some hours, whatever the policy wants."""

    actuators: tuple[Name, ...] = Field(min_length=1)
    """Actuators, or groups."""
    at_least: Level | None = Field(None, ge=1)
    """`count` of their units run at this level or above."""
    at_most: Level | None = None
    """None of their units runs above this level."""
    count: int = Field(1, ge=1)
    """How many units `at_least` is for."""

    def faults(self) -> Faults:
        if self.at_least is None and (self.at_most is None or self.count > 1):
            yield "at_least", "give `at_least` (with `count`, if more than one unit), `at_most`, or both"
