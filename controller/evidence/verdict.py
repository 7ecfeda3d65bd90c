"""Ready, not yet, or no: each check says what it found and, if that falls short, what to do."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from controller.core import Array
from controller.evidence.record import Record
from controller.evidence.series import DAY_S, sensors_behind
from controller.figures import number, percent

Answer = Literal["no", "not yet", "ready"]
WORST_FIRST: tuple[Answer, ...] = ("no", "not yet", "ready")

DAYS = 14  # so much must be on record; and faults older than this count as mended
MOST_MISSING, MOST_UNKNOWN, MOST_STOOD_IN, MOST_OUTSIDE = 0.05, 0.01, 0.1, 0.005


class Check(NamedTuple):
    title: str
    answer: Answer
    text: str


class Verdict(NamedTuple):
    answer: Answer
    checks: list[Check]  # the worst first


def judge(record: Record) -> Verdict:
    checks = [
        _saving(record),
        *_limits(record),
        _length(record),
        _sensors(record),
        *_policy(record),
        _alarms(record),
        _commissioning(record),
    ]
    checks.sort(key=lambda check: WORST_FIRST.index(check.answer))
    return Verdict(checks[0].answer, checks)


def _saving(record: Record) -> Check:
    saving, title = record.saving, "Saving"
    if "legacy" not in record.sides:
        return Check(title, "not yet", "The legacy controller is not on record, so nothing can be compared.")
    if not saving:
        text = (
            "To estimate it from shadow takes a plant fitted to the journal: with Airwarden's [train] extra "
            "installed, run `airwarden report` without `--no-fit`. A trial measures it on a plain install."
        )
        return Check(title, "not yet", text)
    if not saving.percent:
        return Check(title, "not yet", f"No saving is given. {saving.declined}")
    low, high = saving.percent.low, saving.percent.high
    how = "The trial measured" if record.measured else "A simulation fitted to the journal gives"
    found = f"{how} a saving of {number(low)} to {number(high)} %"
    if high <= 0:
        return Check(title, "no", f"{found}: the daemon does worse. Train a policy on this journal.")
    if low <= 0:
        more = "Let the trial run for longer." if record.measured else "A trial would measure it."
        return Check(title, "not yet", f"{found}, which may be none. {more}")
    return Check(title, "ready", f"{found}.{_dust(record)}")


def _dust(record: Record) -> str:
    """A station can always save energy by leaving more dust in the air."""
    if not (record.measured and "PM2.5" in record.sides["daemon"].means):
        return ""
    ours, theirs = (number(record.sides[who].means["PM2.5"]) for who in ("daemon", "legacy"))
    return f" Mean PM2.5 was {ours} µg/m³ under the daemon and {theirs} under the legacy controller."


def _limits(record: Record) -> Iterator[Check]:
    daemon, legacy = record.sides.get("daemon"), record.sides.get("legacy")
    if not daemon or daemon.days < 1:
        return
    worse = [
        f"{name} {percent(share)}"
        for name, share in daemon.outside.items()
        if share > MOST_OUTSIDE + (np.nan_to_num(legacy.outside[name]) if legacy else 0)
    ]
    if worse:
        text = f"Under the daemon the room spent too long outside its limits: {', '.join(worse)} of the time."
        yield Check("Limits", "no", f"{text} The alarms say whether the equipment was at full capacity.")
    else:
        worst = np.nan_to_num([*daemon.outside.values()]).max(initial=0.0)
        yield Check(
            "Limits",
            "ready",
            f"Under the daemon the worst-kept limit held for {percent(1 - worst)} of the time.",
        )


def _length(record: Record) -> Check:
    if record.days < DAYS * (1 - MOST_MISSING):
        return Check("Record", "not yet", f"{record.days:.1f} days are on record. Let it run for {DAYS}.")
    missing = max(0.0, 1 - record.history.lasts_s[_recent(record)].sum() / (DAYS * DAY_S))
    if missing > MOST_MISSING:
        text = f"The daemon did not run for {percent(missing)} of the last {DAYS} days. Find out why."
        return Check("Record", "not yet", text)
    return Check("Record", "ready", f"{record.days:.0f} days are on record.")


def _sensors(record: Record) -> Check:
    history = record.history
    needed = {
        name: history.reading(name) for q in record.series.quantities for name in sensors_behind(q.name)
    }
    needed |= {name: history.turning(name) for name in record.site.actuators}
    unknown = {name: history.mean(np.isnan(values), _recent(record)) for name, values in needed.items()}
    if poor := [f"{name} for {percent(share)}" for name, share in unknown.items() if share > MOST_UNKNOWN]:
        text = f"Lately the daemon could not read {', '.join(poor)} of the time. Mend that first."
        return Check("Readings", "not yet", text)
    worst = np.nan_to_num([*unknown.values()]).max()
    text = f"All that the limits need could be read for {percent(1 - worst)} of the time."
    return Check("Readings", "ready", text)


def _policy(record: Record) -> Iterator[Check]:
    if record.site.site.policy == "rules":
        return
    share = record.history.mean(record.outcomes.source == "rules", _recent(record))
    if share > MOST_STOOD_IN:
        text = f"Lately the built-in rules proposed for {percent(share)} of the time, and not the policy."
        yield Check("Policy", "not yet", f"{text} Unless the policy is new, the alarms say why.")
    elif share >= 0:
        yield Check("Policy", "ready", f"The policy made the proposals for {percent(1 - share)} of the time.")


def _alarms(record: Record) -> Check:
    lasting = [
        each.latest.cause
        for each in record.alarms
        if each.latest.severity == "critical"
        and (each.latest.end is None or each.latest.end.timestamp() >= record.until)
    ]
    if lasting:
        return Check("Alarms", "not yet", f"A critical alarm has not cleared. {lasting[0]}")
    return Check("Alarms", "ready", "No critical alarm is active.")


def _commissioning(record: Record) -> Check:
    title, last = "Commissioning", record.commissioning
    if not last:
        return Check(title, "not yet", "The writes have not been tested. Run `airwarden commission` on site.")
    if failed := [step for step in last.steps if step.passed is False]:
        text = f"It failed at “{failed[0].step}”. {failed[0].detail} Mend that, and commission again."
        return Check(title, "no", text)
    if not last.passed:
        return Check(title, "not yet", "It was not finished. Run `airwarden commission` again.")
    return Check(title, "ready", f"It passed on {last.at.astimezone(record.site.site.timezone):%-d %b %Y}.")


def _recent(record: Record) -> Array:
    return record.history.at >= record.until - DAYS * DAY_S
