"""`airwarden study`"""

from pathlib import Path
from typing import Annotated

import typer


def study(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="battery-room or station.", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for tables, plots and policies.", show_default="study-KIND"),
    ] = None,
    weather: Annotated[
        Path | None, typer.Option(help="A CSV or EPW file.", show_default="a generated year")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each case.")] = 5,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="Days of training in each run.", show_default="the paper's"),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes.", show_default="one for each core")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send the runs to this Dask scheduler instead.")
    ] = None,
) -> None:
    """Repeat a paper's experiments on the simulated plant. If it is interrupted, run it again to resume."""
    from rich.console import Console
    from rich.markdown import Markdown

    from models.studies.run import run_study

    folder = out or Path(f"study-{kind}")
    findings = run_study(kind, folder, weather, seeds, episodes, workers, scheduler)
    Console().print(Markdown(findings.markdown()))
    print(f"The tables, the plots and each case's first policy are in {folder}")
