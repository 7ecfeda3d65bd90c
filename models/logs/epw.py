"""EnergyPlus weather files."""

import csv
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from models.logs.quantities import believable
from models.logs.series import Series
from models.logs.sheet import Source, counted, read_bytes
from models.logs.trend import Trend

# Each point's field, and the number that the format writes where it is missing.
FIELDS = {"outdoor_temperature": (6, 99.9), "outdoor_humidity": (8, 999), "solar": (13, 9999)}
HEADER_LINES = 8
COMMON_YEAR, LEAP_YEAR = 2023, 2024


def read_epw(source: Source, points: Collection[str], zone: ZoneInfo) -> Trend:
    """Its hours are taken as the standard time of `zone`, so that another city's sun still rises by day.

    A typical year takes its months from different years, so all are put in one.
    """
    winter = datetime(COMMON_YEAR, 1, 1, tzinfo=zone)
    offset = (winter.utcoffset() or timedelta()) - (winter.dst() or timedelta())
    rows = csv.reader(line.decode("latin-1") for line in read_bytes(source).splitlines())
    try:
        *_, periods = (next(rows, []) for _ in range(HEADER_LINES))
        each_hour = int(periods[2])
        fields = (0, 1, 2, 3, 4, *(field for field, _ in FIELDS.values()))
        table = [[float(row[i]) for i in fields] for row in rows if "".join(row).strip()]
        years, months, days, hours, minutes, *readings = np.array(table).T
        typical = not np.isin(np.diff(years), (0, 1)).all() or (np.diff(years) > (np.diff(months) < 0)).any()
        if typical:
            years[:] = LEAP_YEAR if ((months == 2) & (days == 29)).any() else COMMON_YEAR
        dates = zip(*(field.astype(int).tolist() for field in (years, months, days)), strict=True)
        midnight = np.array([(datetime(y, m, d, tzinfo=UTC) - offset).timestamp() for y, m, d in dates])
    except (ValueError, IndexError, OverflowError, csv.Error) as error:
        raise source.refusal(f"this is not the EPW format ({error})", rows.line_num) from None
    at = midnight + (3600 * hours if each_hour == 1 else 3600 * (hours - 1) + 60 * minutes)
    series = {}
    for (point, (_, missing)), values in zip(FIELDS.items(), readings, strict=True):
        good = (values < missing) & believable(point, values)
        if not good.all():
            source.note(f"dropped {counted(int((~good).sum()), 'value')} of {point}, missing or impossible")
        if point in points:
            series[point, "0"] = Series.sampled(at, np.where(good, values, np.nan))
    return Trend(series)
