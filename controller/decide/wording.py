"""The supervisor's grounds, in the words of the plant room."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from controller.core import Array
from controller.core.rulebook import Memory, Rulebook
from controller.core.snapshot import Snapshot
from controller.core.supervisor import Verdict
from controller.core.timers import resting_s
from controller.figures import span


class Grounds(NamedTuple):
    book: Rulebook
    memory: Memory
    snapshot: Snapshot
    verdict: Verdict
    proposed: Array
    held: Array | None
    policy_trouble: str | None
    tripped: list[str]
    unreadable: list[str]


class Reason(NamedTuple):
    rule: str
    text: str


class Concern(NamedTuple):
    severity: Literal["warning", "critical"]
    cause: str


def overrides(grounds: Grounds) -> list[Reason]:
    if interlocks := _interlocks(grounds):
        return [Reason("interlock", text) for text in interlocks.values()]
    book, verdict = grounds.book, grounds.verdict
    reasons = [Reason("policy", text) for text in (grounds.policy_trouble, _benched(grounds)) if text]
    if grounds.held is not None:
        held = [
            f"{name} at {at}" for name, at in zip(book.equipment.names, grounds.held, strict=True) if at >= 0
        ]
        reasons.append(Reason("hold", f"The operator holds {', '.join(held)}."))
    reasons += [Reason("fallback", text) for text in _blind(grounds).values()]

    # The rules judge modes. Where the wish is none, they are asked about the least mode that covers it.
    gap = book.equipment.modes - verdict.wanted
    wish = (np.abs(gap).sum(axis=1) + 1000 * (gap < 0).sum(axis=1)).argmin()
    if gap[wish].any():
        lacking = _named(book, gap[wish] > 0)
        reasons.append(Reason("needs", f"What was proposed may not run without more of {lacking}."))
    for rule, shortfall in verdict.shortfalls.items():
        if shortfall[wish] > shortfall[verdict.mode]:
            reasons.append(Reason(rule, _explain(grounds, rule, wish)))
    return reasons or [Reason("rota", "Other units of the group run instead, to even out their hours.")]


def conflicts(grounds: Grounds) -> list[Reason]:
    mode = grounds.verdict.mode
    return [
        Reason(rule, f"Not fully met: {_explain(grounds, rule, mode)}")
        for rule, shortfall in grounds.verdict.shortfalls.items()
        if shortfall[mode] > 0
    ]


def concerns(grounds: Grounds) -> dict[str, Concern]:
    found = {f"interlock:{name}": Concern("critical", text) for name, text in _interlocks(grounds).items()}
    found |= {f"blind:{name}": Concern("critical", text) for name, text in _blind(grounds).items()}
    if grounds.policy_trouble:
        found["policy"] = Concern("warning", grounds.policy_trouble)
    if benched := _benched(grounds):
        found["policy:benched"] = Concern("warning", benched)
    found |= dict(_breaches(grounds))
    required = grounds.verdict.shortfalls.get("require")
    if required is not None and required[grounds.verdict.mode] > 0 and grounds.snapshot.usable is not None:
        found["require"] = Concern(
            "critical", "The equipment that is available cannot give what is required."
        )
    return found


def _breaches(grounds: Grounds) -> Iterator[tuple[str, Concern]]:
    limits, watch = grounds.book.limits, grounds.memory.watch
    for index in np.flatnonzero(watch.outside).tolist():
        row = limits.rows[index]
        asked = limits.shortfall[index, watch.air[index], int(watch.room_cool), watch.demand[index]]
        shortfall = asked[grounds.verdict.mode]
        # A rung that only waits for a timer is still to come; one that a higher rule forbids is not.
        resting = resting_s(np, grounds.book.timers, grounds.memory.timers).any()
        asked_all = watch.demand[index] == len(row.ladder)
        spent = watch.climbed[index] == len(row.ladder) or (asked_all and shortfall and not resting)
        text = _reading(grounds, index)
        if spent:
            yield f"capacity:{row.name}", Concern("critical", f"Outside a limit at full capacity. {text}")
        yield f"limit:{row.name}", Concern("warning", text)


def _interlocks(grounds: Grounds) -> dict[str, str]:
    states = dict.fromkeys(grounds.unreadable, "cannot be read") | dict.fromkeys(
        grounds.tripped, "has tripped"
    )
    return {
        name: f"The interlock {name} {state}: the equipment is not ours." for name, state in states.items()
    }


def _benched(grounds: Grounds) -> str | None:
    trust = grounds.memory.trust
    if trust.benched_s <= 0:
        return None
    fault = "short-cycling the compressors" if trust.for_starts else "letting the room leave its limits"
    return f"The policy kept {fault}, so the rules stand in for another {span(trust.benched_s)}."


def _blind(grounds: Grounds) -> dict[str, str]:
    limits = grounds.book.limits
    served: dict[str, Array] = {}
    for index in np.flatnonzero(~grounds.memory.watch.known):
        quantity = limits.rows[index].quantity
        served[quantity] = served.get(quantity, False) | limits.serves[index]
    return {
        quantity: f"The {quantity} is unknown, so the fallback applies to {_named(grounds.book, banks)}."
        for quantity, banks in served.items()
    }


def _explain(grounds: Grounds, rule: str, mode: int) -> str:
    """Why `rule` objects to `mode`."""
    book, timers, snapshot = grounds.book, grounds.memory.timers, grounds.snapshot
    equipment, table = book.equipment, book.timers

    def banks(steps: Array) -> str:
        return _named(book, np.isin(np.arange(len(equipment.names)), equipment.step_bank[steps]))

    reaches = equipment.reaches[:, mode]
    match rule:
        case "min_off":
            left_s = resting_s(np, table, timers) * reaches
            return f"Minimum off time: {banks(left_s > 0)} may not start for another {span(left_s.max())}."
        case "availability" if snapshot.usable is not None:
            return f"Not available at that level: {banks(~snapshot.usable & equipment.stands_at[:, mode])}."
        case "run_on":
            recent = equipment.lacks[:, mode] & (table.run_on_s > 0)
            return f"Run-on: what {banks(recent)} needs keeps running for a while after it."
        case "require":
            short = book.requirements.shortfall if snapshot.required is None else snapshot.required
            due = book.requirements.due[snapshot.minute_of_week] * short[:, mode]
            names = [
                name for index in np.flatnonzero(due) for name in book.requirements.rows[index].actuators
            ]
            return f"The site file requires a level of {', '.join(names)} during these hours."
        case "min_on":
            early = timers.entered & ~reaches & (timers.turning_s < table.min_on_s)
            return f"Minimum on time: {banks(early)} has not run for long enough to stop."
        case "write_every":
            recent = (timers.entered != reaches) & (timers.moved_s < table.write_every_s)
            return f"To spare the unit, {banks(recent)} keeps its level until `write_every` has passed."
    return _reading(grounds, [row.name for row in book.limits.rows].index(rule))


def _reading(grounds: Grounds, index: int) -> str:
    row, watch = grounds.book.limits.rows[index], grounds.memory.watch
    if not watch.known[index]:
        return f"The {row.quantity} is unknown, so nothing may add moisture."
    excess, side = watch.excess[index], "upper" if row.sign > 0 else "lower"
    if excess > 0:
        place = "past"
    elif excess >= -row.margin:
        place = "close to"
    else:
        place = "heading for" if watch.trend[index] > 0 else "not yet well clear of"
    value = row.bound + row.sign * excess
    return (
        f"The {row.quantity} is {value:.1f} {row.unit}, {place} its {side} limit of {row.bound:g} {row.unit}."
    )


def _named(book: Rulebook, chosen: Array) -> str:
    return (
        ", ".join(name for name, wanted in zip(book.equipment.names, chosen, strict=True) if wanted)
        or "nothing"
    )
