"""The history as CSV, for a spreadsheet or for `fit`."""

import csv
from typing import TextIO

import numpy as np

from controller.core import Array
from controller.journal import Reader, journal_path
from controller.journal.layout import IN_CHARGE
from controller.site import Site

ROWS_AT_ONCE = 20_000


def write_csv(site: Site, out: TextIO, since: float, until: float) -> None:
    """A row stands until the next. One with nothing but a time begins a gap."""
    with Reader(journal_path(site)) as reader:
        history = reader.history(since, until)
        outcomes = reader.outcomes(history)
    numbers = history.columns() | {f"{unit}.decided": levels for unit, levels in outcomes.result.items()}
    offsets_s = history.utc_offsets_s(site.site.timezone)
    gap_follows = (history.lasts_s == 0) & (np.diff(history.at, append=-np.inf) > 2)

    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_as_text, ["time", *numbers, "in_charge", "overridden_by"]))
    for start in range(0, len(history.at), ROWS_AT_ONCE):
        rows = np.arange(start, min(start + ROWS_AT_ONCE, len(history.at)))
        rows = rows.repeat(1 + gap_follows[rows])
        blank = np.diff(rows, prepend=-1) == 0
        rules = np.full(len(rows), "", object)
        for rule, acted in outcomes.rules.items():
            rules[acted[rows]] += f"{rule} + "
        cells = [
            *(_spelt(values[rows]) for values in numbers.values()),
            np.array(IN_CHARGE, object)[history.in_charge[rows]],
            [text.removesuffix(" + ") for text in rules],
        ]
        times = _times(history.at[rows] + blank, offsets_s[rows])
        writer.writerows(zip(times, *(np.where(blank, "", each).tolist() for each in cells), strict=True))


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _spelt(values: Array) -> Array:
    distinct, places = np.unique(values, return_inverse=True)
    texts = ["" if value != value else f"{value:.7g}" for value in distinct.tolist()]
    return np.array(texts, object)[places]


def _times(at: Array, offsets_s: Array) -> list[str]:
    local = np.datetime_as_string((at + offsets_s).astype("datetime64[s]")).tolist()
    minutes = (offsets_s // 60).astype(int).tolist()
    zones = {m: f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in {*minutes}}
    return [time + zones[m] for time, m in zip(local, minutes, strict=True)]
