"""Putting measured tables into the manual, so that no figure is copied by hand."""

from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def publish(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, and put it between `<!-- name -->` and `<!-- /name -->` in a page of the manual."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print(table, end="\n\n", flush=True)
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = (DOCS / page).read_text().split(start)
    (DOCS / page).write_text(f"{before}{start}\n{table}\n{end}{rest.split(end)[1]}")
