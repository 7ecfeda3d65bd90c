"""The live state in words. `status`, the dashboard and the overview share them, so that they agree."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from controller.figures import number, span
from controller.journal import Alarm
from controller.schema.actuators import Actuator
from controller.views.live import Energy, Live, LiveLimit, LiveUnit
from controller.views.names import SOURCES, alarm_title, level_titles

INTERLOCK_STATES = {
    "tripped": "has tripped",
    "unreadable": "cannot be read",
    "cleared": "has cleared: run `airwarden resume`",
}
LIMIT_STATES = ("unknown", "outside", "close", "inside")  # the worst first


class Mark(NamedTuple):
    text: str
    tone: Literal["bad", "wait", "good", "daemon", "legacy", ""] = ""


def authority(live: Live | None) -> Mark:
    """Who has the equipment. Of a daemon that does not run, nothing more is claimed."""
    if not live:
        return Mark("No daemon runs here", "bad")
    if live.daemon != "running":
        state = "has stopped" if live.stopped else "has died" if live.died else "does not respond"
        return Mark(f"The daemon {state}", "bad")
    if live.in_charge == "interlock":
        return _kept_out(live)
    if live.authority in ("handing back", "restoring"):
        return Mark("Airwarden is handing the equipment back", "daemon")
    if live.in_charge == "legacy" and live.mode == "active":
        return Mark("Airwarden is not in charge", "wait")
    if live.in_charge == "legacy":
        return Mark("The legacy controller is in charge", "legacy")
    return Mark("Airwarden is in charge", "daemon")


def _kept_out(live: Live) -> Mark:
    """The journal files all these under an interlock. In shadow, Airwarden had no control to give up."""
    states, kinds = {*live.interlocks.values()}, {alarm.key.partition(":")[0] for alarm in live.alarms}
    if "tripped" in states:
        cause = "An interlock has tripped"
    elif "smoke" in kinds:
        cause = "Smoke"
    elif "unreadable" in states:
        cause = "An interlock cannot be read"
    elif states:
        return Mark("The interlock has cleared: run `airwarden resume`", "wait")
    else:
        cause = "A critical alarm stands"
    outcome = "is in shadow, and only watches" if live.mode == "shadow" else "is not in charge"
    return Mark(f"{cause}: Airwarden {outcome}", "bad")


def alarm_heading(live: Live, alarm: Alarm) -> Mark:
    state = INTERLOCK_STATES.get(_interlock_state(live, alarm), "")
    urgent = alarm.severity == "critical" and _interlock_state(live, alarm) != "cleared"
    return Mark(f"{alarm_title(alarm.key)} {state}".strip(), "bad" if urgent else "wait")


def is_danger(live: Live, alarm: Alarm) -> bool:
    """Smoke, or an interlock whose contact is tripped now."""
    return alarm.guards_life and _interlock_state(live, alarm) in ("", "tripped")


def worst_first(live: Live) -> list[Alarm]:
    """A fire comes before whatever else is critical, however old or new that is."""

    def rank(alarm: Alarm) -> tuple[object, ...]:
        follows = alarm.key == "not-in-control" and live.in_charge == "interlock"  # it tells nothing more
        minor = (follows, _interlock_state(live, alarm) == "cleared")
        return alarm.severity != "critical", not is_danger(live, alarm), minor, -alarm.start.timestamp()

    return sorted(live.alarms, key=rank)


def alarm_summary(live: Live | None) -> Mark:
    """The worst alarm, and how many more there are."""
    if not live or not live.alarms:
        return Mark("No alarm", "good") if live and live.daemon == "running" else Mark("")
    text, tone = alarm_heading(live, worst_first(live)[0])
    more = f" (and {len(live.alarms) - 1} more)" * (len(live.alarms) > 1)
    return Mark(text + more, tone) if live.daemon == "running" else Mark(f"Last known: {text}{more}", tone)


def tightest(limits: Iterable[LiveLimit]) -> LiveLimit:
    """Limits in different units are compared by their margins, at which the supervisor begins to act."""

    def rank(limit: LiveLimit) -> tuple[int, float]:
        room = 0.0 if limit.value is None else (limit.bound - limit.value) * (1 if limit.ceiling else -1)
        return LIMIT_STATES.index(limit.state), room / (limit.margin or 0.1 * abs(limit.bound) or 1)

    return min(limits, key=rank)


def estimate(limit: LiveLimit) -> str:
    """Where the value that a limit judges is not what the sensors read."""
    return "" if limit.as_read is None else f"an estimate; it reads {number(limit.as_read)} {limit.unit}"


def proposal(live: Live) -> str:
    """Whose the proposed levels are. A hold is laid over them, and is no part of them."""
    if live.in_charge == "interlock":
        return "Airwarden decides nothing while this lasts."
    if live.source != "hold":
        return f"{SOURCES[live.source]} made the proposal" + (
            "." if live.reasons else ", and the supervisor did not change it."
        )
    ends = f" It ends in {span(live.hold_left_s)}." if live.hold_left_s is not None else ""
    return f"The proposal is Airwarden's own, and the operator's hold comes before it.{ends}"


def setting(unit: LiveUnit, level: int | None) -> str:
    """What a level means on the equipment, if the number does not say it."""
    return unit.titles[level] if level is not None and level < len(unit.titles) else ""


def seen(unit: LiveUnit) -> str:
    """What a unit does. One on a setpoint may be set between its levels, and may be idle at any of them."""
    if not unit.on_setpoint:
        return setting(unit, unit.running)
    setpoint = setting(unit, unit.running) if unit.setpoint_c is None else f"{unit.setpoint_c:g} °C"
    compressor = {True: "runs", False: "idle", None: "unknown"}[unit.compressor]
    return f"{setpoint or 'setpoint unknown'}, {unit.cycled_part} {compressor}"


def unit_marks(live: Live, name: str) -> list[Mark]:
    unit, marks = live.units[name], []
    if unit.locked is not None:
        marks.append(Mark(f"locked out: {unit.locked}", "bad"))
    if not unit.available:
        marks.append(
            Mark("in Hand, or not available" if unit.available is False else "Auto or Hand unknown", "wait")
        )
    if unit.overridden is not None:
        marks.append(Mark(f"overridden at priority {unit.overridden}", "wait"))
    if unit.held is not None:
        level, granted = setting(unit, unit.held) or unit.held, unit.result == unit.held
        marks.append(Mark(f"held at {level}" if granted else f"the hold at {level} is overruled", "wait"))
    elif unit.group in live.holds:
        marks.append(Mark(f"group {unit.group} held at {live.holds[unit.group]}", "wait"))
    if unit.resting_s > 0:
        marks.append(Mark(f"{'next level' if unit.running else 'may start'} in {span(unit.resting_s)}"))
    return marks


def energy(used: Energy | None) -> str:
    """Time that was not counted, because the daemon did not run or the power was unknown, is left out."""
    if not used or not used.counted_s:
        return ""
    nameplate = "" if used.metered else ", by nameplate"
    return f"{number(used.kwh)} kWh in {span(used.counted_s)} today{nameplate}"


def _interlock_state(live: Live, alarm: Alarm) -> str:
    kind, _, name = alarm.key.partition(":")
    return live.interlocks.get(name, "") if kind == "interlock" else ""


def level_name(actuator: Actuator, level: int) -> str:
    title = level_titles(actuator)[level]
    return f"level {level}" + f" ({'setpoint ' * bool(actuator.setpoints)}{title})" * bool(title)
