"""The supervisor's trace, in the words of the plant room."""

from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.core.limit_state import FAST_S, LOOK_AHEAD_S
from controller.core.probes import Probes
from controller.core.rulebook import Memory, Rulebook
from controller.core.snapshot import Snapshot
from controller.core.supervisor import Selection, blind_limits
from controller.core.timers import min_off_remaining_s
from controller.figures import span


class Trace(NamedTuple):
    book: Rulebook
    memory: Memory
    snapshot: Snapshot
    selection: Selection
    proposed: Array
    held: Array | None
    policy_trouble: str | None
    interlocks: dict[str, str]  # why Airwarden may not control, by alarm key
    probes: Probes
    unavailable: list[str]  # units that are locked out, unseen or known not to work
    drift: str | None = None  # of the room from the plant that the policy was trained on
    shadow: bool = False

    def verb(self, does: str, do: str) -> str:
        """For what Airwarden does to the room. In shadow, it only would."""
        return f"would {do}" if self.shadow else does


class Reason(NamedTuple):
    rule: str
    text: str


def overrides(trace: Trace) -> list[Reason]:
    """The rule that binds comes first."""
    if trace.interlocks:
        return [Reason("interlock", text) for text in trace.interlocks.values()]
    book, selection = trace.book, trace.selection
    # The rules judge modes. Where the wish is none, they are asked about the least mode that covers it.
    gap = book.equipment.modes - selection.wanted
    wish = (np.abs(gap).sum(axis=1) + 1000 * (gap < 0).sum(axis=1)).argmin()
    binding = [rule for rule, short in selection.shortfalls.items() if short[wish] > short[selection.mode]]
    reasons = [_explain(trace, rule, wish) for rule in binding]
    reasons += filter(None, (blocker(trace, rule) for rule in binding))
    if gap[wish].any():
        lacking = _named(book, gap[wish] > 0)
        reasons.append(Reason("needs", f"What was proposed may not run without more of {lacking}."))
    if trace.memory.checks.smoke_s > 0 and book.hands_back_for_smoke:
        reasons.insert(0, _explain(trace, "smoke", wish))
    reasons += [Reason("fallback", text) for text in blind(trace).values()]
    if trace.held is not None:
        held = [
            f"{name} at {at}" for name, at in zip(book.equipment.names, trace.held, strict=True) if at >= 0
        ]
        reasons.append(Reason("hold", f"The operator holds {', '.join(held)}."))
    doubted = "The rules stand in for the policy while a temperature is suspect." * bool(
        trace.memory.checks.replaced
    )
    reasons += [Reason("policy", text) for text in (trace.policy_trouble, suspended(trace), doubted) if text]
    turns = Reason("rota", "Other units of the group run instead, to even out their hours.")
    return [*dict.fromkeys(reasons)] or [turns]


def conflicts(trace: Trace) -> list[Reason]:
    found = []
    for rule, shortfall in trace.selection.shortfalls.items():
        if shortfall[trace.selection.mode] > 0 and rule != "hot modules":
            unmet, cause = _explain(trace, rule, trace.selection.mode), blocker(trace, rule)
            found.append(Reason(rule, f"Not fully met: {unmet.text}" + (f" {cause.text}" if cause else "")))
    return found


def blocker(trace: Trace, rule: str) -> Reason | None:
    """The rule of a higher priority that keeps this one from being met."""
    shortfalls, mode = trace.selection.shortfalls, trace.selection.mode
    if rule not in shortfalls:
        return None
    better = np.flatnonzero(shortfalls[rule] < shortfalls[rule][mode])
    for higher, shortfall in shortfalls.items():
        if higher == rule or not len(better):
            break
        if not len(left := better[shortfall[better] <= shortfall[mode]]):
            return _explain(trace, higher, better[shortfall[better].argmin()])
        better = left
    return None


def suspended(trace: Trace) -> str | None:
    monitor = trace.memory.monitor
    if monitor.suspended_s <= 0:
        return None
    fault = "short-cycling the compressors" if monitor.for_starts else "letting the room leave its limits"
    return f"The policy kept {fault}, so the rules stand in for another {span(monitor.suspended_s)}."


def smoke(trace: Trace) -> str | None:
    if (left_s := trace.memory.checks.smoke_s) <= 0:
        return None
    pm25, level = trace.snapshot.readings.pm25, trace.book.site.limits.smoke
    state = f"reads {pm25:g} µg/m³" if pm25 > level else f"was over {level:g} µg/m³"
    is_ = trace.verb("is", "be")
    handed_back = f"The equipment {is_} left to {trace.book.site.other_controller}"
    outcome = handed_back if trace.book.hands_back_for_smoke else f"No air {is_} moved harder"
    until = f"until the air has been clean for {span(left_s)} more"
    if pm25 != pm25:
        until = "until it can be read and is clean, or you run `airwarden resume`"
    return f"The sensor pm25 {state}, which looks like smoke. {outcome} {until}."


def blind(trace: Trace) -> dict[str, str]:
    limits = trace.book.limits
    served: dict[str, Array] = {}
    for index in blind_limits(trace.book, trace.memory).nonzero()[0].tolist():
        quantity = limits.rows[index].quantity
        served[quantity] = served.get(quantity, False) | limits.serves[index]
    if "hottest module" in served:
        served.pop("coldest module", None)
    applies = trace.verb("applies", "apply")
    return {
        quantity: f"The {quantity} is unknown, so the fallback {applies} to {_named(trace.book, banks)}."
        for quantity, banks in served.items()
    }


def _explain(trace: Trace, rule: str, mode: int) -> Reason:
    rule = "hottest module" if rule == "hot modules" else rule
    return Reason(rule, _objection(trace, rule, mode))


def _objection(trace: Trace, rule: str, mode: int) -> str:
    """Why `rule` objects to `mode`."""
    book, timers, snapshot = trace.book, trace.memory.timers, trace.snapshot
    equipment, table = book.equipment, book.timers

    def banks(steps: Array) -> str:
        return _named(book, np.isin(np.arange(len(equipment.names)), equipment.step_bank[steps]))

    reaches = equipment.reaches[:, mode]
    match rule:
        case "min_off":
            left_s = min_off_remaining_s(np, table, timers) * reaches
            return f"Minimum off time: {banks(left_s > 0)} may not start for another {span(left_s.max())}."
        case "availability" if snapshot.usable is not None:
            return f"Not available at that level: {banks(~snapshot.usable & equipment.stands_at[:, mode])}."
        case "run_on":
            recent = equipment.lacks[:, mode] & (table.run_on_s > 0)
            return f"Run-on: what {banks(recent)} needs keeps running for a while after it."
        case "require":
            short = book.requirements.shortfall if snapshot.required is None else snapshot.required
            due = book.requirements.due_now(np, snapshot) * short[:, mode]
            names = [
                name for index in np.flatnonzero(due) for name in book.requirements.rows[index].actuators
            ]
            when = "during these hours" if snapshot.clock_set else "at some hours, and the clock is not set"
            return f"The site file requires a level of {', '.join(names)} {when}."
        case "smoke":
            return str(smoke(trace))
        case "setpoint":
            return "With no PLC, each unit keeps a setpoint at which it would hold the limits by itself."
        case "min_on":
            early = timers.entered & ~reaches & (timers.changed_s < table.min_on_s)
            return f"Minimum on time: {banks(early)} has not run for long enough to stop."
        case "write_every":
            recent = (timers.entered != reaches) & (timers.moved_s < table.write_every_s)
            every = span((table.write_every_s * recent).max())
            return f"To spare the unit, the level of {banks(recent)} stays for {every} (`write_every`)."
    return reading(trace, [row.name for row in book.limits.rows].index(rule))


def reading(trace: Trace, index: int) -> str:
    row, state = trace.book.limits.rows[index], trace.memory.limits
    if not state.known[index]:
        barred = "add moisture" if row.against == "steam_kw" else "heat the room, except against frost"
        return f"The {row.quantity} is unknown, so nothing may {barred}."
    excess, side = state.excess[index], "upper" if row.sign > 0 else "lower"
    if excess > 0:
        place = "past"
    elif excess >= -row.margin:
        place = "close to"
    elif excess + state.trend[index] * (FAST_S + LOOK_AHEAD_S) >= -row.margin:
        place = "heading for"
    else:
        place = "and the equipment is easing off after it came near"
    estimated = row.quantity == "room temperature" and (
        trace.memory.checked.readings.room_temperature != trace.snapshot.readings.room_temperature
    )
    verb, value = "is taken to be" if estimated else "is", row.bound + row.sign * excess
    limit = f"its {side} limit of {row.bound:g} {row.unit}"
    return f"The {row.quantity} {verb} {value:.1f} {row.unit}, {place} {limit}."


def _named(book: Rulebook, chosen: Array) -> str:
    return (
        ", ".join(name for name, wanted in zip(book.equipment.names, chosen, strict=True) if wanted)
        or "nothing"
    )
