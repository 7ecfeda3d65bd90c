"""Reading a journal, while the daemon runs or not, with no need of write access."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from controller.core import Array
from controller.errors import Refused
from controller.journal.entries import Alarm, Commissioning, Decided, Event
from controller.journal.history import History, Outcomes
from controller.journal.layout import APPLICATION_ID, VERSION

ROWS_AT_ONCE = 20_000
CLOCK_SET = 1e9  # a PC that boots before its clock is set says 1970; such rows are kept, but not shown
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
        query = "SELECT (SELECT min(at) FROM history WHERE at >= ?), (SELECT max(at) FROM history)"
        first, last = self._rows(query, CLOCK_SET).fetchone()
        return None if first is None else (first, last)

    def history(self, since: float = -math.inf, until: float = math.inf) -> History:
        """In order of time. Where the wall clock was set back, the rows of both passes are there."""
        query = "SELECT id, at, since_s, in_charge, decision, layout, numbers FROM history"
        cursor = self._rows(f"{query} WHERE at BETWEEN ? AND ? ORDER BY at", max(since, CLOCK_SET), until)
        heads, blobs = [np.empty((6, 0))], []
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            *head, numbers = zip(*rows, strict=True)
            heads.append(np.array(head, float))
            blobs.append(b"".join(numbers))
        ids, at, since_s, in_charge, decision, layout = np.concatenate(heads, axis=1)
        lasts_s, written = np.zeros(len(at)), ids.argsort(kind="stable")
        lasts_s[written[:-1]] = since_s[written[1:]] * (np.diff(ids[written]) == 1)
        columns = self._unpack(layout, np.frombuffer(b"".join(blobs), "<f4"))
        return History(at, lasts_s, in_charge.astype(np.int8), decision.astype(int), *columns)

    def decisions(self, since: float = -math.inf, until: float = math.inf) -> Iterator[Decided]:
        query = "SELECT * FROM decisions WHERE at BETWEEN ? AND ? ORDER BY id"
        for _, at, asked, in_charge, source, *texts in self._rows(query, since, until):
            yield Decided(at, bool(asked), in_charge, source, *map(json.loads, texts))

    def outcomes(self, history: History) -> Outcomes:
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
        return Outcomes(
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
        return [
            Alarm(key=key, severity=severity, cause=cause, start=_moment(start), end=end and _moment(end))
            for _, key, severity, cause, start, end in self._rows(query, since, until)
        ]

    def events(self, kind: str | None = None) -> list[Event]:
        rows = self._rows("SELECT at, kind, detail FROM events WHERE kind = ifnull(?, kind)", kind)
        return [Event(at, its_kind, json.loads(detail)) for at, its_kind, detail in rows]

    def commissionings(self) -> list[Commissioning]:
        return [Commissioning(at=_moment(e.at), **e.detail) for e in self.events("commissioning")]

    def _unpack(self, layout: Array, numbers: Array) -> list[dict[str, Array]]:
        layouts = {key: json.loads(names) for key, names in self._rows("SELECT * FROM layouts")}
        widths = np.zeros(len(layout), int)
        for key, names in layouts.items():
            widths[layout == key] = sum(len(names[kind]) for kind in KINDS)
        if widths.sum() != len(numbers):
            raise sqlite3.DatabaseError("its rows do not match their layout")
        starts = widths.cumsum() - widths
        columns: dict[str, dict[str, Array]] = {kind: {} for kind in KINDS}
        for key in layout[np.sort(np.unique(layout, return_index=True)[1])]:
            rows = np.flatnonzero(layout == key)
            named = [(kind, name) for kind in KINDS for name in layouts[key][kind]]
            for place, (kind, name) in enumerate(named):
                column = columns[kind].setdefault(name, np.full(len(layout), np.nan, np.float32))
                column[rows] = numbers[starts[rows] + place]
        return [*columns.values()]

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


def _moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)
