"""`airwarden report`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli import SiteFiles
from controller.errors import Refused, refusing

if TYPE_CHECKING:
    from controller.site import Site

FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"]
Since = Annotated[
    datetime | None,
    typer.Option(formats=FORMATS, metavar="DATE", help="Start with this day, in the site's time zone."),
]
Until = Annotated[
    datetime | None, typer.Option(formats=FORMATS, metavar="DATE", help="Stop before this day.")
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
    site_files: SiteFiles,
    out: Annotated[
        Path | None,
        typer.Option(help="The file to write (report.html), or for several sites the folder (reports)."),
    ] = None,
    since: Since = None,
    until: Until = None,
    fit: Annotated[bool, typer.Option(help="In shadow, estimate the saving on a model of the room.")] = True,
    require_ready: Annotated[
        bool, typer.Option("--require-ready", help="Set the exit code to 1 unless every site is ready.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit the plants on this Dask cluster.")
    ] = None,
) -> None:
    """Write the evidence for switching over, with a verdict, as one HTML file for each site."""
    from controller.evidence.estimates import add_estimates
    from controller.evidence.record import Record
    from controller.evidence.verdict import judge
    from controller.journal import replace, state_file
    from controller.sequence import sequence_of_operation
    from controller.state.equipment import load_own_fleet
    from controller.views.report import report_page, report_text

    several = len(site_files) > 1 or site_files[0].is_dir()
    out = out or Path("reports" if several else "report.html")
    if several == (out.suffix.lower() in (".html", ".htm")):
        one = "the report is a web page, so end its name with .html"
        raise Refused(f"--out {out}: {'each site gets a report, so give a folder' if several else one}")
    records, ready = list[Record](), True
    members = [  # one that is refused does not keep the others from their reports
        member.checked(lambda each: records.append(Record(each.site, *period(each.site, since, until))))
        for member in load_own_fleet(site_files)
    ]
    if fit:
        add_estimates(records, scheduler, starting=lambda: print(FITTING, file=sys.stderr))
    for record in records:
        verdict, path = judge(record), out / state_file(record.site, "html").name if several else out
        with refusing(f"--out {out}"):
            if several:
                out.mkdir(parents=True, exist_ok=True)
            replace(path, report_page(record, verdict, sequence_of_operation(record.site)))
        print(f"{record.site.site.name}: " * several + report_text(record, verdict))
        print(f"The report is {path}." + "\n" * several)
        ready &= verdict.answer == "ready"
    if refusals := [member.refusal for member in members if member.refusal]:
        raise Refused("\n".join(dict.fromkeys(refusals)))
    if require_ready and not ready:
        raise typer.Exit(NOT_READY)
