"""Several files of any kind, read and merged point by point."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from controller.errors import Refused
from controller.journal import Reader
from controller.site import Site
from models.logs.columns import MODULES
from models.logs.epw import read_epw
from models.logs.quantities import SENSORS, believable
from models.logs.series import Series, merge
from models.logs.sheet import Source, counted
from models.logs.trend import Part, Trend, read_trend

Paths = str | Path | Iterable[str | Path]
MOST_DISPUTED = 0.1


def point_names(site: Site) -> list[str]:
    compressors = (f"{name}.running" for name, unit in site.actuators.items() if unit.running)
    return [*SENSORS, *site.actuators, *compressors]


def listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def when(site: Site, time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, site.site.timezone):%Y-%m-%d %H:%M}"


def absent(wanted: Iterable[str], found: Collection[str]) -> list[str]:
    """The journal keeps the modules summed up."""
    return [name for name in wanted if name not in found and not (name == MODULES and "mean_module" in found)]


def gather(
    site: Site, paths: Paths, points: Collection[str], expected: Collection[str], needs: Collection[str]
) -> tuple[dict[str, list[Series]], list[str]]:
    """The series of each of `points` that is in the files, and notes. Without one of `needs` it refuses."""
    notes: list[str] = []
    sources = [Source(path, *site.log.of_file(path.name), notes) for path in listed(paths)]
    trends = [_read(site, source, points, expected) for source in sources]
    parts: defaultdict[Part, list[Series]] = defaultdict(list)
    for trend in trends:
        for part, series in trend.series.items():
            parts[part].append(series)

    files, merged = ", ".join(str(source.path) for source in sources), defaultdict(list)
    repeats = 0
    for (point, _), pieces in parts.items():
        series, disputed = merge(pieces)
        repeats = max(repeats, sum(len(piece.at) for piece in pieces) - len(series.at))
        if len(disputed) > max(12, MOST_DISPUTED * len(series.at)):
            raise Refused(
                f"{files}: {point} has different values for the same time, {len(disputed):,} times from "
                f"{when(site, disputed[0])}. Give logs of one room, with a column for each point, whose "
                "stamps keep their seconds and AM or PM."
            )
        if len(disputed):
            moments = f"{counted(len(disputed), 'time')} with two values"
            notes.append(f"{point}: dropped {moments}, such as {when(site, disputed[0])}")
        if np.isfinite(series.values).any():
            merged[point].append(series)
    if repeats:
        notes.append(f"{counted(repeats, 'row')} had the time of another row, and counted once")

    missing = absent(expected, merged)
    mapped = {point: column for source in sources for point, column in source.mapping.columns.items()}
    notes += [
        f"{point} is mapped to {' and '.join(mapped[point].column)}, but no file has values there"
        for point in missing
        if point in mapped
    ]
    if lacking := absent(needs, merged) or ["sensor's reading"] * merged.keys().isdisjoint(SENSORS):
        offer = next((trend.offer(missing) for trend in trends if trend.offer), "Export that too.")
        raise Refused("\n".join([*notes, f"{files}: there is no {', '.join(lacking)}. {offer}"]))
    return dict(merged), notes


def _read(site: Site, source: Source, points: Collection[str], expected: Collection[str]) -> Trend:
    known = point_names(site)
    for name in source.mapping.columns:
        if name not in known:
            nearest = get_close_matches(name, known, 1, 0)[0]
            raise Refused(f'[{source.table}.columns] {name}: the site has no such point; is it "{nearest}"?')
    if source.suffix == ".epw":
        return read_epw(source, points, source.mapping.timezone or site.site.timezone)
    if source.suffix in (".sqlite", ".db"):
        return _read_journal(source, points)
    return read_trend(site, source, points, expected)


def _read_journal(source: Source, points: Collection[str]) -> Trend:
    with Reader(source.path) as reader:
        history = reader.history()
    if not len(history.at):
        raise source.refusal("the journal has no readings yet")
    interval_s = np.maximum(history.lasts_s, 60.0).astype(float)
    found = {name: values.astype(float) for name, values in history.columns().items() if name in points}
    found |= {
        name: np.where(believable(name, found[name]), found[name], np.nan) for name in found.keys() & SENSORS
    }
    return Trend({(name, "0"): Series(history.at, x, interval_s) for name, x in found.items()})
