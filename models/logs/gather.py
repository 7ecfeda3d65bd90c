"""Several files of any kind, read and merged point by point."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from controller.core import Array
from controller.core.moist_air import saturation_pa
from controller.errors import Refused
from controller.journal import Reader
from controller.schema import Site
from models.logs.columns import MODULES
from models.logs.quantities import SENSORS, believable
from models.logs.series import Series, merge
from models.logs.sheet import LogFile, counted
from models.logs.stamps import standard_offset
from models.logs.trend import Parts, open_trend, read_trend

Paths = str | Path | Iterable[str | Path]
ALWAYS, MOST_DISPUTED = (-np.inf, np.inf), 0.1
AIR, HUMIDITY, DEW = "outdoor_temperature", "outdoor_humidity", "outdoor_dew_point"
EPW = {AIR: (6, 99.9), DEW: (7, 99.9), HUMIDITY: (8, 999), "solar": (13, 9999)}  # field, and "missing"


def point_names(site: Site) -> list[str]:
    compressors = (f"{name}.running" for name, unit in site.actuators.items() if unit.running)
    return [*SENSORS, *site.actuators, *compressors]


def when(site: Site, time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, site.site.timezone):%Y-%m-%d %H:%M}"


class Gathered:
    """The series of each `wanted` point that is in the files, and notes for their owner."""

    def __init__(self, site: Site, paths: Paths, wanted: list[str], expected: list[str], period: Array):
        self.notes: list[str] = []
        self.journals: dict[Path, Array] = {}  # the times of the rows of each
        listed = map(Path, [paths] if isinstance(paths, str | Path) else paths)
        self.sources = [LogFile(path, *site.log.of_file(path.name), self.notes) for path in listed]
        self.files, known = ", ".join(str(source.path) for source in self.sources), point_names(site)
        parts, expected, self._offers = defaultdict(list), list(dict.fromkeys(expected)), []
        for source in self.sources:
            for name in source.mapping.columns.keys() - known:
                near = get_close_matches(name, known, 1, 0)[0]
                raise Refused(f'[{source.table}.columns] {name}: the site has no such point; is it "{near}"?')
            if source.suffix == ".epw":
                trend = _read_epw(site, source)
            elif source.suffix in (".sqlite", ".db"):
                self.journals[source.path], trend = _read_journal(source, period)
            else:
                trend = read_trend(site, columns := open_trend(source, wanted, expected))
                self._offers += [columns] if columns.free else []
            for part in [part for part in trend if part[0] in wanted]:
                parts[part].append(trend.pop(part))
        self.points: dict[str, list[Series]] = {}
        for point, place in list(parts):
            self._merge(site, point, parts.pop((point, place)))
        if (dew := self.points.pop(DEW, None)) and AIR in self.points and HUMIDITY not in self.points:
            most_pa = saturation_pa(np, self.points[AIR][0].reading(dew[0].at, 1))
            share = np.minimum(saturation_pa(np, dew[0].values) / most_pa, 1)
            self.points[HUMIDITY] = [replace(dew[0], values=100 * share)]
        found = {*self.points, MODULES * ("mean_module" in self.points)}  # the journal sums the modules up
        self.missing = [name for name in expected if name not in found]
        mapped = {x: " and ".join(y.column) for one in self.sources for x, y in one.mapping.columns.items()}
        for point in (point for point in self.missing if point in mapped and point != DEW):
            self.notes.append(f"{point} is mapped to {mapped[point]}, but no file has values there")

    def require(self, needs: Collection[str]) -> None:
        """Without one of these, refuse and offer a mapping."""
        sensor = [] if self.points.keys() & SENSORS else ["sensor's reading"]
        if lacking := ", ".join([name for name in needs if name in self.missing] or sensor):
            offer = self._offers[0].mapping_to_paste(self.missing) if self._offers else "Export that too."
            raise Refused("\n".join([*self.notes, f"{self.files}: there is no {lacking}. {offer}"]))
        self._offers.clear()  # each holds its file

    def _merge(self, site: Site, point: str, pieces: list[Series]) -> None:
        series, disputed = merge(pieces)
        if len(disputed) > max(12, MOST_DISPUTED * len(series.at)):
            raise Refused(
                f"{self.files}: {point} has different values for the same time, {len(disputed):,} times from "
                f"{when(site, disputed[0])}. Give logs of one room, whose stamps keep their seconds and AM "
                "or PM. If each row is of one point, put all the columns that tell points apart in `names`."
            )
        if len(disputed):
            moments = f"{counted(len(disputed), 'time')} with two values"
            self.notes.append(f"{point}: dropped {moments}, such as {when(site, disputed[0])}")
        if np.isfinite(series.values).any():
            self.points.setdefault(point, []).append(series)


def _read_journal(source: LogFile, period: tuple[float, float]) -> tuple[Array, Parts]:
    with Reader(source.path) as reader:
        history = reader.history(*period)
    if not len(history.at):
        raise source.refusal("the journal has no readings yet")
    interval_s = np.maximum(history.lasts_s, 60.0).astype(float)
    found = {name: values.astype(float) for name, values in history.columns().items()}
    found |= {name: np.where(believable(name, x), x, np.nan) for name, x in found.items() if name in SENSORS}
    return history.at, {(name, "0"): Series(history.at, x, interval_s) for name, x in found.items()}


def _read_epw(site: Site, source: LogFile) -> Parts:
    """Its hours are taken as the site's standard time, so that another city's sun still rises by day."""
    offset = standard_offset(source.mapping.timezone or site.site.timezone)
    rows = csv.reader("".join(source.texts("latin-1")).split("\n"))
    try:
        each_hour = int([next(rows, []) for _ in range(8)][-1][2])
        fields = (0, 1, 2, 3, 4, *(field for field, _ in EPW.values()))
        table = [[float(row[i]) for i in fields] for row in rows if "".join(row).strip()]
        years, months, days, hours, minutes, *readings = np.array(table).T
        if not np.isin(np.diff(years), (0, 1)).all() or (np.diff(years) > (np.diff(months) < 0)).any():
            years[:] = 2023 + ((months == 2) & (days == 29)).any()  # a typical year, made of several
        dates = zip(*(field.astype(int).tolist() for field in (years, months, days)), strict=True)
        midnight = np.array([(datetime(y, m, d, tzinfo=UTC) - offset).timestamp() for y, m, d in dates])
    except (ValueError, IndexError, OverflowError, csv.Error) as error:
        raise source.refusal(f"this is not the EPW format ({error})", rows.line_num) from None
    at, parts = midnight + (3600 * hours if each_hour == 1 else 3600 * (hours - 1) + 60 * minutes), {}
    for (point, (_, missing)), values in zip(EPW.items(), readings, strict=True):
        if not (good := (values < missing) & believable(point, values)).all() and point != DEW:
            source.note(f"dropped {counted(int((~good).sum()), 'value')} of {point}, missing or impossible")
        series = Series.sampled(np.sort(at), np.where(good, values, np.nan)[np.argsort(at)])
        if point == "solar":  # it is the mean of the interval before its stamp
            middles = series.at - series.interval_s / 2
            times = np.append(middles, series.at[-1]).clip(series.at[0])
            series = Series.sampled(times, np.interp(times, middles, series.values))
        parts[point, "0"] = series
    return parts
