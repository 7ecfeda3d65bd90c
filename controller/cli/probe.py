"""`airwarden probe`: read every point once. It never writes, whatever the site's mode."""

import time
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated

import typer

from controller.cli import SiteFile
from controller.errors import Refused, refusing


def probe(
    site_file: SiteFile,
    points: Annotated[
        list[str] | None,
        typer.Argument(help="Also show the neighbouring addresses of these points."),
    ] = None,
    wait: Annotated[str, typer.Option(help="How long to wait for MQTT messages.")] = "10s",
    device: Annotated[
        str | None,
        typer.Option(
            "--list", metavar="DEVICE", help="List a BACnet device's objects, to paste into the file."
        ),
    ] = None,
) -> None:
    """Read every point once, and show its raw and its scaled value. Nothing is written.

    The exit code is 1 if a point cannot be read.
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from controller.decide.forecasts import KnownForecasts
    from controller.field.driver import Fault
    from controller.field.field import Field, driver_for
    from controller.field.forecasts import ForecastFeeds
    from controller.field.survey import survey
    from controller.schema.quantities import QUANTITIES
    from controller.schema.values import no_such, seconds
    from controller.site import load_site

    site, console = load_site(site_file), Console(markup=False, highlight=False, emoji=False)
    if device is not None:
        if device not in site.devices:
            raise Refused(f"{site_file}: {no_such('device', device, site.devices)}")
        with refusing(f"{site_file}: devices.{device}", Fault):
            for line in driver_for(site.devices[device]).listing(device, site.devices[device]):
                print(line)
        return
    with refusing("--wait", ValueError):
        wait_s = seconds(wait)
    with Field(site) as field:
        names = [source.name for source in field.sources]
        for name in {*(points or ())}.difference(names):
            raise Refused(f"{site_file}: {no_such('point', name, names)}")
        with console.status("Waiting for MQTT messages"):
            field.wait_for_messages(wait_s)
        findings = list(survey(field, points or ()))

    table = Table(*(Column(head, overflow="fold") for head in ("Point", "Where", "Raw", "Value")), box=None)
    notes: dict[str, list[str]] = {}
    for found in findings:
        style = "red" if not found.known else "yellow" if found.doubt else ""
        table.add_row(*map(Text, (found.name, found.place, found.raw, found.value)), style=style)
        if found.doubt or found.clues:
            note = "\n    ".join([found.doubt or "it looks right", *found.clues])
            notes.setdefault(note, []).append(found.name)
    console.print(table)
    for note, named in notes.items():
        print(f"\n{', '.join(list(dict.fromkeys(named))[:12])}{' and more' * (len(named) > 12)}: {note}")

    with closing(ForecastFeeds(site, time.monotonic)) as feeds:
        news = feeds.first_news(wait_s)
        warnings = KnownForecasts(site).step(datetime.now(UTC), 0, news).conditions  # as the daemon's
        for name in site.forecasts:
            if values := [value for *_, value in news.get(name, ()) if value is not None]:
                until = max(end for _, end, _ in news[name]).astimezone(site.site.timezone)
                extremes = f"from {min(values):.4g} to {max(values):.4g} {QUANTITIES[name].unit}"
                reach = f"{len(values)} slots until {until:%a %d %b %H:%M}"
                doubt = f" {warning.cause}" if (warning := warnings.get(f"forecast:{name}")) else ""
                print(f"\nThe forecast of {name} has {reach}, {extremes}.{doubt}")
            else:
                why = feeds.unusable.get(name) or feeds.trouble(name) or "no value has come"
                print(f"\nThe forecast of {name} is missing: {why}.")
    unknown = sum(not found.known for found in findings)
    suspect = sum(found.known and bool(found.doubt) for found in findings)
    print(f"\n{len(findings)} points: {unknown} unknown, {suspect} suspect. Nothing was written.")
    raise typer.Exit(1 if unknown else 0)
