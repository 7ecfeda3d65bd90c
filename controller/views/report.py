"""The report: one HTML file that needs nothing else."""

import contextlib
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import entry_points, version

from controller.errors import Refused
from controller.evidence import findings
from controller.evidence.record import Record
from controller.evidence.saving import ShadowSaving
from controller.evidence.verdict import Verdict
from controller.views.charts import timeline
from controller.views.pages import render


def add_replay(record: Record, starting: Callable[[], None]) -> None:
    """Bring the shadow's saving up to date, if it is wanted and the [train] extra is installed."""
    if not record.wants_replay:
        return
    try:
        estimate = entry_points(group="airwarden.estimates")["shadow"].load()
    except (KeyError, ModuleNotFoundError):
        return
    starting()
    try:
        record.shadow = saving = estimate(record.site)
    except Refused as refusal:
        now = datetime.now(UTC)
        record.shadow = ShadowSaving(
            declined=f"{refusal}.", since=now, until=now, policy=record.site.site.policy
        )
        return
    with contextlib.suppress(OSError):  # a reader with no write access works it out each time
        saving.save(record.site)


def report_page(record: Record, verdict: Verdict) -> str:
    history = record.history
    return render(
        "report.html",
        record.site,
        record=record,
        verdict=verdict,
        agreement=findings.agreement(record.series, record.outcomes) if "legacy" in record.sides else {},
        overrides=findings.overrides(history, record.outcomes),
        quality=findings.quality(history, record.site.sensors),
        gaps=findings.gaps(history),
        timeline=timeline(record.series, record.outcomes, record.since, record.until),
        release=version("airwarden"),
    )
