"""`airwarden report`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli import SiteFile
from controller.errors import Refused

if TYPE_CHECKING:
    from controller.site import Site

FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"]
Since = Annotated[
    datetime | None,
    typer.Option(formats=FORMATS, metavar="DATE", help="From the start of this day, in the site's time."),
]
Until = Annotated[
    datetime | None, typer.Option(formats=FORMATS, metavar="DATE", help="Up to the start of this day.")
]
NOT_READY = 1
FITTING = "Fitting a plant to the journal, to estimate the saving (--no-fit skips this)."


def period(site: "Site", since: datetime | None, until: datetime | None) -> tuple[float, float]:
    first, last = (
        moment.replace(tzinfo=site.site.timezone).timestamp() if moment else float(endless)
        for moment, endless in ((since, "-inf"), (until, "inf"))
    )
    if first >= last:
        raise Refused("--since must come before --until")
    return first, last


def report(
    site_file: SiteFile,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("report.html"),
    since: Since = None,
    until: Until = None,
    fit: Annotated[bool, typer.Option(help="Estimate a shadow's saving on a fitted plant.")] = True,
    require_ready: Annotated[
        bool, typer.Option("--require-ready", help="Exit with 1 unless the verdict is ready.")
    ] = False,
) -> None:
    """Write the evidence for switching over as one HTML file, with a verdict."""
    from controller.evidence.record import Record
    from controller.evidence.verdict import judge
    from controller.journal import replace
    from controller.site import load_site
    from controller.views.report import add_replay, report_page

    if out.suffix.lower() not in (".html", ".htm"):
        raise Refused(f"--out {out}: the report is a web page, so end its name with .html")
    site = load_site(site_file)
    record = Record(site, *period(site, since, until))
    if fit:
        add_replay(record, starting=lambda: print(FITTING, file=sys.stderr))
    verdict = judge(record)
    try:
        replace(out, report_page(record, verdict))
    except OSError as error:
        raise Refused(f"--out {out}: {error.strerror}") from None
    print(f"{verdict.answer.capitalize()}.")
    for check in verdict.checks:
        print(f"  {'ok' if check.answer == 'ready' else check.answer:8}{check.title}: {check.text}")
    print(f"The report is {out}.")
    if require_ready and verdict.answer != "ready":
        raise typer.Exit(NOT_READY)
