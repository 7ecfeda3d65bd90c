"""From time stamps as loggers spell them to seconds since 1970."""

import re
from datetime import date
from zoneinfo import ZoneInfo

import polars as pl

from models.logs.sheet import Sheet, name_and_unit

CLOCK = r"(?P<h>\d{1,2}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))?\s*(?:(?P<half>[AP])\.?M\b\.?)?"
ZONE = r"\s*(?P<zone>(?:UTC|GMT)?\s*[+-]\d{1,2}(?::?\d\d)?|[A-Z]{1,5})?"
STAMP = rf"^(?P<date>.*?\d\.?)[T\s,]+{CLOCK}{ZONE}$"
LOOKS_LIKE_DATE = r"\d{1,4}[-/. ]+\w{1,9}[-/. ]+\d{2,4}|\w{3,9} \d\d?,? \d{4}"
# A month's name settles the order. Among numbers, only the days that the file holds can.
DATE_FORMATS = {
    "day-first": ("%d-%m-%Y", "%d-%m-%y", "%d-%B-%Y", "%d-%B-%y"),
    "month-first": ("%m-%d-%Y", "%m-%d-%y", "%B-%d-%Y", "%B-%d-%y"),
    "year-first": ("%Y-%m-%d", "%y-%m-%d", "%Y%m%d", "%Y-%B-%d"),
}
DAY_MS, HOUR_MS = 86_400_000, 3_600_000
SPREADSHEET_1970 = 25569  # days


def read_stamps(sheet: Sheet, columns: list[int], zone: ZoneInfo) -> pl.Series:
    """Each row's time, or null for a row that has none."""
    parts = _parts(sheet, columns)
    hour = pl.col("h").cast(pl.Int64)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "P"))
    seconds = pl.col("s").str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    if not sheet.source.delimited:  # a workbook keeps a time as a fraction of a day, a hair off
        seconds = seconds.round()
    clock = hour * HOUR_MS + pl.col("m").cast(pl.Int64).fill_null(0) * 60_000 + (seconds * 1000).round()
    clock_ms = parts.select(pl.when(clock <= DAY_MS).then(clock).cast(pl.Int64)).to_series()
    wall_ms = _dates(sheet, parts["date"]).cast(pl.Int64) * DAY_MS + clock_ms
    zones = parts["zone"]
    headed = name_and_unit(sheet.header[columns[-1]])[1].upper()
    if sheet.source.mapping.timezone is None and re.fullmatch(r"(UTC|GMT).*|[A-Z]{1,3}T", headed):
        zones = zones.fill_null(headed)
    return _universal(sheet, wall_ms, zones, zone) / 1000


def _parts(sheet: Sheet, columns: list[int]) -> pl.DataFrame:
    text = sheet.column(columns[0]).str.to_uppercase()
    if len(columns) == 2:  # a workbook gives a date a midnight, and a clock a day in 1899
        clock = sheet.column(columns[1]).str.to_uppercase().str.replace(r"^\d{4}-\d\d-\d\d ", "")
        text = text.str.replace(r"[T ]00:00(:00)?$", "") + " " + clock.str.replace(r"^(\d\d?)$", "$1:00")
    elif not (clocked := text.str.contains(":", literal=True).fill_null(True)).all():
        some_are = (clocked & text.is_not_null()).any()  # some exports write midnight as the date alone
        text = text.zip_with(clocked, text + " 00:00") if some_are else _counted(text)
    return text.str.extract_groups(STAMP).struct.unnest()


def _counted(text: pl.Series) -> pl.Series:
    """Spell out a spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    count = pl.first().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    def spelt(ms: pl.Expr, zone: str) -> pl.Expr:
        return ms.cast(pl.Int64, strict=False).clip(0, 5 * 10**12).cast(pl.Datetime("ms")).dt.strftime(zone)

    return (
        text.to_frame()
        .select(
            pl.when(count.is_between(30_000, 70_000))
            .then(spelt(((count - SPREADSHEET_1970) * 86400).round() * 1000, "%F %T"))
            .when(count.is_between(5e8, 4e9))
            .then(spelt(count * 1000, "%F %T%.3fZ"))
            .when(count.is_between(5e11, 4e12))
            .then(spelt(count, "%F %T%.3fZ"))
        )
        .to_series()
    )


def _dates(sheet: Sheet, text: pl.Series) -> pl.Series:
    source, spelt = sheet.source, text.drop_nulls().unique(maintain_order=True)
    plain = spelt.str.replace(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[., ]+", "")
    plain = plain.str.replace_all(r"[-/., ]+", "-").str.strip_chars("-")
    readings = {}
    for order, formats in DATE_FORMATS.items():
        if source.mapping.dates in (None, order):
            if order == "month-first" and not source.mapping.dates and spelt.str.contains(r"^\d+\.").all():
                continue  # nobody writes the month first with points
            tried = (plain.str.to_date(form, strict=False) for form in (*formats, "%Y-%m-%d"))
            real = (days.set(~days.is_between(date(1970, 1, 1), date(2099, 1, 1)), None) for days in tried)
            readings[order] = pl.select(pl.coalesce(real)).to_series()
    fewest = min(days.null_count() for days in readings.values())
    (order, days), *rivals = (item for item in readings.items() if item[1].null_count() == fewest)
    for rival, others in rivals:
        if (differs := days.ne_missing(others)).any():
            at = differs.arg_true()[0]
            line, value = sheet.first(text == spelt[at], text)
            fix = source.setting(f'dates = "{order}"')
            raise source.refusal(
                f'"{value}" is {days[at] or "no date"} if {order}, and {others[at] or "no date"} if {rival}, '
                f'and no row settles which. Set {fix}, or "{rival}".',
                line,
            )
    if 0 < fewest < len(spelt) and any(o.filter(days.is_null()).count() for o in readings.values()):
        line, value = sheet.first(text == spelt.filter(days.is_null())[0], text)
        raise source.refusal(
            f'"{value}" is not a date {order}, as others are. A spreadsheet may have turned some of them '
            "round: export the log again.",
            line,
        )
    return text.replace_strict(spelt, days, default=None, return_dtype=pl.Date)


def _offset_ms(zone: str) -> int | None:
    found = re.fullmatch(r"(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?", zone)
    if not found:
        return None
    return (-1 if found[1] == "-" else 1) * (int(found[2] or 0) * 60 + int(found[3] or 0)) * 60_000


def _universal(sheet: Sheet, wall_ms: pl.Series, zones: pl.Series, zone: ZoneInfo) -> pl.Series:
    offsets = {name: _offset_ms(name) for name in zones.drop_nulls().unique()}
    universal = wall_ms - zones.replace_strict(offsets, default=None, return_dtype=pl.Int64)
    local = universal.is_null() & wall_ms.is_not_null()
    if not local.any():
        return universal

    source, wall = sheet.source, wall_ms.set(~local, None).cast(pl.Datetime("ms"))
    early = wall.dt.replace_time_zone(zone.key, ambiguous="earliest", non_existent="null")
    late = wall.dt.replace_time_zone(zone.key, ambiguous="latest", non_existent="null")
    if (skipped := local & early.is_null()).any():
        fix = source.setting('timezone = "UTC"')
        line, value = sheet.first(skipped, wall)
        raise source.refusal(
            f"{value} never was in {zone.key}: the clocks went forward. So the logger keeps another zone, "
            f'or no summer time. Name its zone, like {fix} ("Etc/GMT-1" is an hour east of it).',
            line,
        )
    second = _second_time_round(wall_ms, (early != late).fill_null(False))
    if (named := local & zones.is_not_null()).any():
        is_early, is_late = early.dt.strftime("%Z") == zones, late.dt.strftime("%Z") == zones
        if (foreign := named & ~is_early & ~is_late).any():
            line, value = sheet.first(foreign, zones)
            fix = source.setting('timezone = "America/New_York"')
            raise source.refusal(
                f"{value} is not the time of {zone.key} then. Name the zone, like {fix}.", line
            )
        second = (~is_early).zip_with(named, second)
    chosen = late.dt.epoch("ms").zip_with(second.fill_null(False), early.dt.epoch("ms"))
    return universal.fill_null(chosen.set(second.is_null(), None))


def _second_time_round(wall_ms: pl.Series, repeated: pl.Series) -> pl.Series:
    """In the hour that autumn repeats, whether a row is from the second pass. Null if only one is logged."""
    rows = pl.DataFrame({"wall": wall_ms}).with_row_index().filter(repeated)
    forward = wall_ms.drop_nulls().diff().sign().sum() >= 0
    turned, day = (pl.col("wall").diff() <= 0).fill_null(False), pl.col("wall") // DAY_MS
    rows = (rows if forward else rows.reverse()).select(
        "index", second=pl.when(turned.sum() == 1).then(turned.cum_sum() > 0).over(day)
    )
    return (repeated & False).scatter(rows["index"], rows["second"])
