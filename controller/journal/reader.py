"""Reading a journal, while the daemon runs or not, with no need of write access."""

import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from controller.core import Array
from controller.core.timeline import Timeline
from controller.errors import Refused
from controller.journal.entries import Alarm, Commissioning, Decided, Event, Severity
from controller.journal.history import History, StandingDecisions, column_names
from controller.journal.layout import APPLICATION_ID, VERSION

ROWS_AT_ONCE = 20_000
CLOCK_SET = 1e9  # a PC that boots before its clock is set says 1970; such rows are kept, but not shown
MOST_AHEAD_S = 86400.0  # nor are rows this far ahead of both the present and the last row written
LONGEST_ROW_S = 1000.0  # a minute, and the longest wait for a tick
HEAD = ("at", "since_s", "in_charge", "decision", "layout")
KINDS = ("readings", "levels", "compressors")


class Reader:
    """Use it in a `with` block: inside, it sees the journal as of one moment, and damage is `Refused`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        try:
            self.path.stat()
        except FileNotFoundError:
            raise Refused(f"{self.path}: there is no journal yet; `airwarden run` begins one") from None
        except OSError as error:
            raise Refused(f"{self.path}: {error.strerror}") from None
        # With no daemon there is no log file, and SQLite would need write access to make one.
        how = "mode=ro" if Path(f"{self.path.resolve()}-wal").exists() else "immutable=1"
        try:
            self._database = sqlite3.connect(f"{self.path.absolute().as_uri()}?{how}", uri=True)
        except sqlite3.Error as error:
            raise self._unreadable(error) from None
        try:
            self._database.execute("BEGIN")
            owner, version = self._rows("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
            if owner != APPLICATION_ID:
                raise Refused(f"{self.path}: this is not a journal of Airwarden's")
            if version > VERSION:
                raise Refused(
                    f"{self.path}: a later release wrote this journal; upgrade Airwarden to read it"
                )
        except (sqlite3.Error, Refused) as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._database.close()
        if isinstance(error, sqlite3.Error | json.JSONDecodeError):
            raise self._unreadable(error) from None

    def span(self) -> tuple[float, float] | None:
        """The first and the last moment on record."""
        query = "SELECT at FROM history WHERE at BETWEEN ? AND ? ORDER BY at {} LIMIT 1"
        first, last = (self._rows(query.format(way), *self._dated()).fetchone() for way in ("ASC", "DESC"))
        return first and (first[0], last[0])

    def misdated(self) -> int:
        """How many rows were recorded under a clock that was plainly wrong. No history includes them."""
        query = "SELECT count(*) FROM history WHERE at < ? OR at > ?"
        return int(self._rows(query, *self._dated()).fetchone()[0])

    def history(self, since: float = -math.inf, until: float = math.inf) -> History:
        """In order of time. Where the wall clock was set back, the rows of both passes are there."""
        since, until = np.clip((since, until), *self._dated())
        batches = [*self._written(since, until)]
        heads = np.concatenate([np.empty((len(HEAD), 0)), *(head for head, _ in batches)], axis=1)
        rows = np.flatnonzero((heads[0] >= since) & (heads[0] <= until))
        numbers = b"".join(numbers for _, numbers in batches)
        return self._unpack(heads, numbers, rows[heads[0, rows].argsort(kind="stable")])

    def batches(self, since: float = -math.inf, until: float = math.inf) -> Iterator[History]:
        """A period of any length, a part at a time, in the order in which it was recorded.

        A row that reaches over either end is cut there, so two periods that meet add up to the whole.
        """
        earliest, latest = self._dated()
        for head, numbers in self._written(max(since - LONGEST_ROW_S, earliest), min(until, latest)):
            at, lasts_s = head[:2].copy()
            head[0] = np.maximum(at, since)
            head[1] = np.minimum(lasts_s, until - at) - (head[0] - at)
            within = (at < until) & ((at >= since) | (head[1] > 0)) & (at >= earliest) & (at <= latest)
            if within.any():
                yield self._unpack(head, numbers, np.flatnonzero(within))

    def column_names(self, since: float, until: float) -> tuple[list[str], list[str]]:
        """Of `History.columns` in any batch of the period, and of the units among them."""
        query = "SELECT layout FROM history WHERE at >= ? AND at < ? GROUP BY layout ORDER BY min(id)"
        layouts = self.layouts()
        used = [layouts[key] for (key,) in self._rows(query, since - LONGEST_ROW_S, until) if key in layouts]
        names = [[*dict.fromkeys(name for layout in used for name in layout[kind])] for kind in KINDS]
        return column_names(*names), names[KINDS.index("levels")]

    def layouts(self) -> dict[int, dict[str, Any]]:
        return {key: json.loads(names) for key, names in self._rows("SELECT * FROM layouts")}

    def decisions(self, since: float = -math.inf, until: float = math.inf) -> Iterator[Decided]:
        query = "SELECT * FROM decisions WHERE at BETWEEN ? AND ? ORDER BY id"
        for _, at, asked, in_charge, source, *texts in self._rows(query, since, until):
            yield Decided(at, bool(asked), in_charge, source, *map(json.loads, texts))

    def outcomes(self, history: History) -> StandingDecisions:
        first, last = (
            (int(history.decision.min()), int(history.decision.max())) if len(history.at) else (0, 0)
        )
        query = "SELECT id, source, proposed, result, reasons FROM decisions WHERE id BETWEEN ? AND ?"
        rows = [(-1, "", "{}", "{}", "[]"), *self._rows(query, first, last)]  # the first: a forgotten one
        ids, sources, proposed, result, reasons = zip(*rows, strict=True)
        stood = np.searchsorted(ids, history.decision).clip(max=len(ids) - 1)
        stood[np.array(ids)[stood] != history.decision] = 0
        rules: dict[str, Array] = defaultdict(lambda: np.zeros(len(ids), bool))
        examples = {}
        for place, text in enumerate(reasons):
            for rule, sentence in json.loads(text) if text != "[]" else ():
                rules[rule][place], examples[rule] = True, sentence
        by_row = {rule: acted[stood] for rule, acted in rules.items()}
        return StandingDecisions(
            np.array(sources)[stood], _levels(proposed, stood), _levels(result, stood), by_row, examples
        )

    def problems(self, since: float, until: float) -> dict[str, str]:
        """The latest cause that was given for each sensor's being unknown."""
        query = "SELECT problems FROM decisions WHERE at BETWEEN ? AND ? AND problems != '{}' ORDER BY at"
        return {
            name: why for (text,) in self._rows(query, since, until) for name, why in json.loads(text).items()
        }

    def alarms(self, since: float = -math.inf, until: float = math.inf) -> list[Alarm]:
        query = "SELECT * FROM alarms WHERE ifnull(ended, 1e99) >= ? AND started <= ? ORDER BY id"
        return [_alarm(*row) for _, *row in self._rows(query, since, until)]

    def events(
        self, kind: str | None = None, since: float = -math.inf, until: float = math.inf
    ) -> list[Event]:
        query = "SELECT at, kind, detail FROM events WHERE kind = ifnull(?, kind) AND at BETWEEN ? AND ?"
        rows = self._rows(query, kind, since, until)
        return [Event(at, its_kind, json.loads(detail)) for at, its_kind, detail in rows]

    def latest_notes(self, since: float, until: float, most: int) -> list[Event]:
        """The events that have a sentence, other than writes, the newest first."""
        query = """SELECT at, kind, detail FROM events WHERE at >= ? AND at < ? AND kind != 'write'
            AND json_extract(detail, '$.text') IS NOT NULL ORDER BY id DESC LIMIT ?"""
        return [Event(at, kind, json.loads(text)) for at, kind, text in self._rows(query, since, until, most)]

    def alarm_totals(self, since: float, until: float) -> list[tuple[Alarm, int, float]]:
        """For each key: its latest alarm, how often it stood in the period, and for how many seconds."""
        query = """SELECT key, severity, cause, started, ended, times, seconds FROM alarms JOIN (
            SELECT max(id) AS id, count(*) AS times,
                total(min(ifnull(ended, ?2), ?2) - max(started, ?1)) AS seconds
            FROM alarms WHERE (ifnull(ended, ?2) > ?1 OR started >= ?1) AND started <= ?2 GROUP BY key
        ) USING (id)"""
        return [(_alarm(*row), times, seconds) for *row, times, seconds in self._rows(query, since, until)]

    def forecast(self, name: str, since: float, at: float) -> Timeline:
        """The slots after `at`, as they were known then from the forecasts that had come `since`."""
        known = Timeline()
        for _, slots in self.forecasts(name, since, at):
            known = known.revised(slots)
        return known.within(at)

    def forecasts(
        self, name: str, since: float = -math.inf, until: float = math.inf
    ) -> Iterator[tuple[float, Timeline]]:
        """Each one that said something new, and when it came."""
        query = "SELECT at, slots FROM forecasts WHERE name = ? AND at BETWEEN ? AND ? ORDER BY id"
        if self._rows("SELECT 1 FROM sqlite_master WHERE name = 'forecasts'").fetchone():
            for at, slots in self._rows(query, name, since, until):
                yield at, Timeline(*np.frombuffer(slots, "<f8").reshape(3, -1))

    def commissionings(self) -> list[Commissioning]:
        return [Commissioning(at=_moment(e.at), **e.detail) for e in self.events("commissioning")]

    def _dated(self) -> tuple[float, float]:
        """The times between which a row's date can be true."""
        newest = self._rows("SELECT at FROM history ORDER BY id DESC LIMIT 1").fetchone() or (0.0,)
        present = max(time.time(), newest[0])
        return CLOCK_SET, present + MOST_AHEAD_S if present >= CLOCK_SET else math.inf

    def _written(self, since: float, until: float) -> Iterator[tuple[Array, bytes]]:
        """[HEAD, row] and the packed numbers, from the first row written in a period to the last."""
        ends = self._rows("SELECT min(id), max(id) FROM history WHERE at BETWEEN ? AND ?", since, until)
        first, last = ends.fetchone()
        query = f"SELECT {', '.join(HEAD)}, id, numbers FROM history WHERE id BETWEEN ? AND ? ORDER BY id"
        for start in range(first, last + 1, ROWS_AT_ONCE) if first is not None else ():
            stop = min(start + ROWS_AT_ONCE, last + 1)
            if rows := self._rows(query, start, stop).fetchall():  # a row is told its length by the next
                *columns, numbers = zip(*rows, strict=True)
                head = np.array(columns, float)
                head[1] = np.append(head[1, 1:] * (np.diff(head[-1]) == 1), 0)
                count = len(rows) - int(head[-1, -1] == stop)
                yield head[:-1, :count], b"".join(numbers[:count])

    def _unpack(self, head: Array, packed: bytes, picked: Array) -> History:
        layouts, numbers = self.layouts(), np.frombuffer(packed, "<f4")
        widths = np.zeros(head.shape[1], int)
        for key, names in layouts.items():
            widths[head[-1] == key] = sum(len(names[kind]) for kind in KINDS)
        if widths.sum() != len(numbers):
            raise sqlite3.DatabaseError("its rows do not match their layout")
        starts = (widths.cumsum() - widths)[picked]
        at, lasts_s, in_charge, decision, layout = head[:, picked]
        columns: dict[str, dict[str, Array]] = {kind: {} for kind in KINDS}
        for key in layout[np.sort(np.unique(layout, return_index=True)[1])]:
            rows = np.flatnonzero(layout == key)
            named = [(kind, name) for kind in KINDS for name in layouts[key][kind]]
            for place, (kind, name) in enumerate(named):
                column = columns[kind].setdefault(name, np.full(len(layout), np.nan, np.float32))
                column[rows] = numbers[starts[rows] + place]
        return History(
            at, lasts_s, in_charge.astype(np.int8), decision.astype(int), layout=layout.astype(int), **columns
        )

    def _rows(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self._database.execute(query, values)

    def _unreadable(self, error: Exception) -> Refused:
        return Refused(f"{self.path}: the journal cannot be read: {error}")


def _levels(texts: Sequence[str], rows: Array) -> dict[str, Array]:
    """The same few sets of levels come again and again, so each is parsed once."""
    places: dict[str, int] = {}
    picks = np.array([places.setdefault(text, len(places)) for text in texts])[rows]
    sets = [json.loads(text) for text in places]
    units = dict.fromkeys(unit for levels in sets for unit in levels)
    return {
        unit: np.array([levels.get(unit, np.nan) for levels in sets], np.float32)[picks] for unit in units
    }


def _alarm(key: str, severity: Severity, cause: str, start: float, end: float | None) -> Alarm:
    ended = None if end is None else _moment(end)
    return Alarm(key=key, severity=severity, cause=cause, start=_moment(start), end=ended)


def _moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)
