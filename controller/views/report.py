"""The report: one HTML file that needs nothing else."""

from collections.abc import Callable
from importlib.metadata import entry_points, version

from controller.evidence import findings
from controller.evidence.record import Record
from controller.evidence.saving import ShadowSaving
from controller.evidence.verdict import Verdict
from controller.site import Site
from controller.views.charts import timeline
from controller.views.pages import render

Estimator = Callable[[Site], ShadowSaving]


def shadow_estimator() -> Estimator | None:
    """None on a plain install."""
    try:
        estimator: Estimator = entry_points(group="airwarden.estimates")["shadow"].load()
    except (KeyError, ModuleNotFoundError):
        return None
    return estimator


def report_page(record: Record, verdict: Verdict) -> str:
    history = record.history
    return render(
        "report.html",
        record.site,
        record=record,
        verdict=verdict,
        agreement=findings.agreement(record.series, record.outcomes),
        overrides=findings.overrides(history, record.outcomes),
        quality=findings.quality(history, record.site.sensors),
        gaps=findings.gaps(history),
        timeline=timeline(record.series, record.outcomes, record.since, record.until),
        release=version("airwarden"),
    )
