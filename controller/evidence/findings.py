"""The report's tables. Shares are of the time on record, and NaN where there was none."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.evidence.series import DAY_S, HOUR_S, Series
from controller.journal import Alarm, History, InCharge, Outcomes

SIDES: tuple[InCharge, ...] = ("legacy", "daemon")
SHORTEST_GAP_S = 60.0


class Wear(NamedTuple):
    hours: float
    starts: int


class Side(NamedTuple):
    """How the room fared while one controller was in charge."""

    days: float
    kw: float
    cost_per_h: float
    outside: dict[str, float]  # for each limit
    means: dict[str, float]  # of each limited quantity
    wear: dict[str, Wear]  # of each unit


class Agreement(NamedTuple):
    """Where the daemon's decision stood against what the legacy controller ran."""

    same: float
    lower: float
    higher: float


class Override(NamedTuple):
    share: float
    times: int
    example: str


class Quality(NamedTuple):
    good: float
    outages: int
    longest_s: float


class Gap(NamedTuple):
    start: float
    lasts_s: float


class Recurring(NamedTuple):
    latest: Alarm
    times: int
    lasted_s: float


def sides(series: Series) -> dict[InCharge, Side]:
    """The minutes before a takeover are too few to compare with, and make no side."""
    history = series.history
    least_s = min(HOUR_S, 0.05 * history.lasts_s.sum())
    outside = {row.name: q.outside(row) for q in series.quantities for row in q.limits}
    units = {name: (history.turning(name) > 0, starts(series, name)) for name in series.site.actuators}
    return {
        who: Side(
            days=history.lasts_s[rows].sum() / DAY_S,
            kw=history.mean(series.kw, rows),
            cost_per_h=history.mean(series.cost_per_h, rows),
            outside={name: history.mean(values, rows) for name, values in outside.items()},
            means={quantity.name: history.mean(quantity.values, rows) for quantity in series.quantities},
            wear={
                name: Wear(history.lasts_s[rows & runs].sum() / HOUR_S, int(started[rows].sum()))
                for name, (runs, started) in units.items()
            },
        )
        for who in SIDES
        if history.lasts_s[rows := history.under(who)].sum() > least_s
    }


def starts(series: Series, unit: str) -> Array:
    """At each row, since the unit was last seen. Each stage of cooling is a compressor of its own."""
    turning = series.history.turning(unit)
    seen = np.flatnonzero(~np.isnan(turning))
    motors = turning[seen] if series.site.actuators[unit].role == "cooling" else np.sign(turning[seen])
    started = np.zeros(len(turning))
    started[seen[1:]] = np.diff(motors).clip(min=0)
    return started


def agreement(series: Series, outcomes: Outcomes) -> dict[str, Agreement]:
    """By bank, because it does not matter which units of a group run."""
    history, found = series.history, {}
    for bank in series.book.equipment.banks:
        gap = sum(outcomes.result.get(unit, np.nan) - history.level(unit) for unit in bank.units)
        rows = history.under("legacy") & ~np.isnan(gap)
        if history.lasts_s[rows].any():
            found[bank.name] = Agreement(*(history.mean(np.sign(gap) == way, rows) for way in (0, -1, 1)))
    return found


def overrides(history: History, outcomes: Outcomes) -> dict[str, Override]:
    found = {
        rule: Override(history.mean(acted), len(_spells_s(history, acted)), outcomes.examples[rule])
        for rule, acted in outcomes.rules.items()
        if acted.any()
    }
    return dict(sorted(found.items(), key=lambda entry: -entry[1].share))


def quality(history: History, sensors: Iterable[str]) -> dict[str, Quality]:
    found = {}
    for name in sensors:
        unknown = np.isnan(history.reading(name))
        spells_s = _spells_s(history, unknown)
        found[name] = Quality(history.mean(~unknown), len(spells_s), spells_s.max(initial=0.0))
    return found


def gaps(history: History) -> list[Gap]:
    ends = np.maximum.accumulate(history.at + history.lasts_s)[:-1]
    missing_s = history.at[1:] - ends
    return [Gap(ends[row], missing_s[row]) for row in np.flatnonzero(missing_s >= SHORTEST_GAP_S)]


def recurring(alarms: Iterable[Alarm], until: datetime) -> list[Recurring]:
    """Alarms by key: those still active first, then the critical ones, then the longest."""
    by_key = defaultdict(list)
    for alarm in alarms:
        by_key[alarm.key].append(alarm)
    found = [
        Recurring(each[-1], len(each), sum(((a.end or until) - a.start).total_seconds() for a in each))
        for each in by_key.values()
    ]
    return sorted(found, key=lambda r: (bool(r.latest.end), r.latest.severity != "critical", -r.lasted_s))


def _spells_s(history: History, rows: Array) -> Array:
    """How long each unbroken stretch of these rows lasted."""
    spell = np.cumsum(np.diff(rows, prepend=False) & rows)
    return np.bincount(spell[rows], history.lasts_s[rows])[1:]
