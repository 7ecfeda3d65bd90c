"""One actuator as the field shows it: what it does, what it was told, and whether it obeys."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from controller.core.timers import start_gap_s
from controller.daemon.alarms import Recurrence
from controller.daemon.logs import Note
from controller.decide.conditions import AlarmCondition
from controller.field.poll import Poll, held_at
from controller.figures import span
from controller.site import Site
from controller.state.equipment import Values

FEEDBACK_TICKS = 3  # the least that equipment is given to follow its outputs
ATTEMPTS = 3  # a busy device gets another chance before a level is given up
REFUSED_STOP_TICKS = 6
LONGEST_BACK_OFF = 16  # in decisions
ROUNDING = 0.02  # of the span of an output's values
OWN_TIMERS_PRIORITY = 6  # at which a BACnet object keeps its own minimum on and off times
CALLED_K = 2.5  # with the room this far past the point at which a unit starts, it should be running
LEAST_REST_S, START_S = 300.0, 180.0  # it may first rest for so long, and then take so long to start


class Command(NamedTuple):
    level: int
    values: Values
    until_s: float  # when it must have settled
    refusal: str = ""
    sent: bool = True
    overtook: int = 0  # an earlier command for this higher level may yet land, so this takes its full time


class Failure(NamedTuple):
    cause: str
    stuck_at: int | None  # where it stayed, if it would not go down
    retry_s: float
    waited: int  # in decisions


class Unit:
    def __init__(self, site: Site, name: str, note: Note) -> None:
        self.name, self.actuator, self._note = name, site.actuators[name], note
        self.bank, settings = self.actuator.group or name, site.site
        self.values_at: list[Values] = held_at(self.actuator)
        self.patience_s = max(
            self.actuator.settle, FEEDBACK_TICKS * settings.tick * bool(self.actuator.feedback)
        )
        self._settings = settings

        self.outputs: Values = ()
        self.asked: int | None = None  # the level that its outputs hold
        self.seen: int | None = None
        self.proven = False  # `seen` comes from its feedback, if it has any
        self.available: bool | None = True
        self.relinquishes = self.actuator.writes[0].relinquishes
        self.in_slot: bool | None = None  # for one that does: whether a command of ours stands in it
        self.overridden: int | None = None  # and the higher priority that commands it instead
        self.command: Command | None = None  # while it settles
        self.tripped_after_start = False  # we started it, and it had stopped again by the next poll
        self.dropped = False  # a reload is about to take it away, so it must stop
        self.written_s = self._ran_s = -math.inf
        self.failures: dict[int, Failure] = {}  # by level
        self._last_seen = self._last_polled = self.actuator.level_count - 1
        self._apart_s = math.inf  # since when its outputs and its feedback have disagreed
        self._left_at: Values | None = None
        self._misses = 0
        self._rounded: dict[int, str] = {}  # by level
        self._idle_s = math.inf  # since when its compressor should have been running, and has not
        self.start_within_s = max(self.actuator.min_off, start_gap_s(self.actuator), LEAST_REST_S) + START_S
        self._tugs = Recurrence()

    @property
    def at_most(self) -> int:
        """The level that timers go by: a start counts from its write, and a stop from when it is seen."""
        command = self.command
        return max(self._last_seen, command.level, command.overtook) if command else self._last_seen

    @property
    def at_least(self) -> int:
        """The level that others may rely on."""
        level = (self.seen or 0) * self.proven
        return min(level, self.command.level) if self.command else level

    @property
    def is_free(self) -> bool:
        """It is in Auto, and no higher priority commands it."""
        return bool(self.available) and not self.overridden

    def holds(self, values: Values) -> bool:
        return values == self.outputs or all(
            f in (None, v) for f, v in zip(self.outputs, values, strict=True)
        )

    def should_move(self, level: int, values: Values) -> bool:
        """While a command settles, only a lower level may overtake it."""
        return level < self.command.level if self.command else self.seen != level or not self.holds(values)

    def is_steady(self, at_s: float) -> bool:
        return not self.command and not self._apart_s <= at_s < self._apart_s + self.patience_s

    def is_stuck(self, at_s: float) -> bool:
        return any(f.stuck_at is not None and at_s < f.retry_s for f in self.failures.values())

    def has_run_on(self, at_s: float) -> bool:
        """It stands, and what it needs may stop too."""
        return not self.at_most and at_s >= self._ran_s + self.actuator.run_on

    def where(self) -> str:
        """What its outputs hold, in words."""
        if (setpoint_c := self.actuator.setpoint_c(self.outputs)) is not None:
            return f"a setpoint of {setpoint_c:g} °C"
        return "an unknown level" if self.asked is None else f"level {self.asked}"

    def broken(self, at_s: float) -> list[int]:
        if self.dropped:
            return [*range(1, self.actuator.level_count)]
        return [level for level, f in self.failures.items() if f.stuck_at is None and at_s < f.retry_s]

    def observe(self, poll: Poll, at_s: float, ours: bool) -> None:
        """While it is not `ours`, whatever it does is someone else's doing."""
        if self.at_most:
            self._ran_s = at_s
        self.outputs, self.asked = poll.outputs[self.name], poll.commanded[self.name]
        self.seen, self.available = poll.levels[self.name], poll.available.get(self.name, True)
        self.proven, self.overridden = self.seen is not None, poll.overridden.get(self.name)
        if self.seen is None and ours:  # a dead feedback wire must not keep a heater from being stopped
            self.seen = self.asked
        self.tripped_after_start = self.seen is not None and self.seen < self._last_seen != self._last_polled
        if self.seen is not None:
            self._last_seen = self._last_polled = self.seen
        apart = self.proven and self.asked not in (None, self.seen)
        self._apart_s = min(self._apart_s, at_s) if apart else math.inf
        self._watch_compressor(poll, at_s)
        if not (ours and self.is_free):
            self._left_at, ours = None, False

        if self._left_at and not self.holds(self._left_at):
            self._left_at = None
            self._tugs.add(at_s)
        if self.command:
            self._settle(self.command, at_s, ours)
        elif ours and apart and self.asked is not None and self.asked not in self.failures:
            # It has tripped, or someone else has just moved it: it gets the same time as after a write.
            self.command = Command(self.asked, self.outputs, self._apart_s + self.patience_s, sent=False)
        if self.failures and not self.command and self.proven:
            self.failures = {level: f for level, f in self.failures.items() if not self._mended(level, f)}

    def told(self, command: Command, read_back: bool) -> None:
        earlier = self.command
        if earlier and earlier.sent and not earlier.refusal:
            command = command._replace(overtook=max(earlier.level, earlier.overtook))
        self.command, self._left_at = command, None
        if read_back and not (self.actuator.feedback or command.overtook):
            self._confirm(command)

    def conditions(self, at_s: float) -> Iterator[tuple[str, AlarmCondition]]:
        name, shadow = self.name, self._settings.mode == "shadow"
        if not self.proven:
            yield f"unseen:{name}", AlarmCondition("critical", f"The state of {name} cannot be read.")
        elif not self.available:
            state = "cannot be read" if self.available is None else "is false, as it is in Hand"
            gets = "would get" if shadow else "gets"
            cause = f"{name} {gets} no command, because its `available` point {state}."
            yield f"unavailable:{name}", AlarmCondition("warning", cause)
        if self.overridden not in (None, OWN_TIMERS_PRIORITY):
            stays = "is at" if shadow else "is left at"
            cause = f"{name} is overridden at priority {self.overridden}, and {stays} {self.where()}."
            yield f"overridden:{name}", AlarmCondition("warning", cause)
        if at_s - self._idle_s >= self.start_within_s:
            side, part = ("above", "compressor") if self.actuator.cools > 0 else ("below", "heater")
            cause = (
                f"{name} has failed to start: it has {self.where()}, the room is well {side} that, "
                f"and its {part} has not run for {span(at_s - self._idle_s)}."
            )
            yield f"failed-to-start:{name}", AlarmCondition("critical", cause)
        if self._rounded:
            cause = f"{name} {'; '.join(self._rounded.values())}. Put what it keeps in the site file."
            yield f"rounds:{name}", AlarmCondition("warning", cause)
        if self.failures:
            cause = " ".join(failure.cause for failure in self.failures.values())
            yield f"disobeys:{name}", AlarmCondition("critical", cause)
        if self._tugs.keeps_happening(at_s):
            cause = (
                f"The output of {name} keeps being changed from outside. Another controller may be writing "
                "to it, or it may need `refresh`."
            )
            yield f"tug-of-war:{name}", AlarmCondition("warning", cause)

    def _watch_compressor(self, poll: Poll, at_s: float) -> None:
        room_c, setpoint_c = poll.known("room_temperature"), self.actuator.setpoint_c(self.outputs)
        past_k = [self.actuator.cools * (each - setpoint_c) for each in room_c if setpoint_c is not None]
        called = past_k and min(past_k) > self.actuator.band[1] + CALLED_K
        idle = called and self.available and poll.running.get(self.name) is False
        self._idle_s = min(self._idle_s, at_s) if idle else math.inf

    def _settle(self, command: Command, at_s: float, ours: bool) -> None:
        taken = self.holds(command.values)
        overdue = at_s >= command.until_s
        if taken and self.seen == command.level and (overdue or not command.overtook):
            self._confirm(command)
        elif overdue:
            self.command = None
            if self.seen is not None and ours:
                self._fail(command, taken, self.seen, at_s)
            else:
                self._report(
                    command, "unknown", f"Whether {self.name} went to level {command.level} is unknown."
                )

    def _confirm(self, command: Command) -> None:
        self.outputs = self._left_at = command.values
        self.asked = self.seen = self._last_seen = command.level
        self.command, self._misses = None, 0
        self.failures.pop(command.level, None)
        self._report(command, "confirmed", f"{self.name} is at level {command.level}.")

    def _fail(self, command: Command, taken: bool, seen: int, at_s: float) -> None:
        """`taken`: the outputs hold the command, so it is the equipment that does not follow."""
        level = command.level
        shown = ", ".join("nothing" if value is None else f"{value:g}" for value in self.outputs)
        why = command.refusal or (f"its feedback shows level {seen}" if taken else f"it reads back {shown}")
        cause = f"{self.name} does not go to level {level}: {why}."
        self._report(command, "refused", cause)
        self._misses += 1
        rounds = not (taken or command.refusal) and self._is_near(command)
        if self._misses >= ATTEMPTS and rounds and level == seen and command.values == self.values_at[level]:
            self._rounded[level] = f"keeps {shown} for level {level}, which is now taken as that level"
            self.values_at[level], self._misses = self.outputs, 0
        elif self._misses >= ATTEMPTS or (taken and not command.refusal):
            stuck_at = None if level > seen or (rounds and level != seen) else seen
            before = self.failures.get(level)
            waited = min(2 * before.waited, LONGEST_BACK_OFF) if before and stuck_at is None else 1
            wait_s = waited * self._settings.decide_every
            if command.refusal and stuck_at is not None:  # a stop may be urgent, and a refusal wears nothing
                wait_s = min(wait_s, REFUSED_STOP_TICKS * self._settings.tick)
            self.failures[level] = Failure(cause, stuck_at, at_s + wait_s, waited)

    def _is_near(self, command: Command) -> bool:
        """Whether the outputs differ from a command only as rounding would make them. Off is always exact."""
        for write, sent, kept in zip(self.actuator.writes, command.values, self.outputs, strict=True):
            share = ROUNDING * (command.level > 0 and not write.start)
            is_setpoint = write.values == self.actuator.setpoints
            slack = 1.0 if is_setpoint else share * (max(write.values) - min(write.values))
            if sent is None or kept is None or (sent != kept and abs(sent - kept) >= slack):
                return False
        return True

    def _mended(self, level: int, failure: Failure) -> bool:
        return self.seen == level if failure.stuck_at is None else self.seen != failure.stuck_at

    def _report(self, command: Command, outcome: str, text: str) -> None:
        if command.sent:
            self._note("write", text, unit=self.name, to=command.level, outcome=outcome)
