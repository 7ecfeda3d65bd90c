"""Reading a journal, while the daemon runs or not, with no need of write access."""

import json
import math
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from controller.core import Array
from controller.errors import Refused
from controller.journal.entries import Alarm, Commissioning, Decided, Event
from controller.journal.history import History
from controller.journal.layout import APPLICATION_ID, VERSION

ROWS_AT_ONCE = 20_000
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
        if isinstance(error, sqlite3.Error):
            raise self._unreadable(error) from None

    def span(self) -> tuple[float, float] | None:
        """The first and the last moment on record."""
        first, last = self._rows(
            "SELECT (SELECT min(at) FROM history), (SELECT max(at) FROM history)"
        ).fetchone()
        return None if first is None else (first, last)

    def history(self, since: float = -math.inf, until: float = math.inf) -> History:
        """In order of time. Where the wall clock was set back, the rows of both passes are there."""
        query = "SELECT id, at, since_s, in_charge, decision, layout, numbers FROM history"
        cursor = self._rows(f"{query} WHERE at BETWEEN ? AND ? ORDER BY at", since, until)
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

    def outcomes(self, first_id: int, last_id: int) -> Iterator[tuple[int, str, str, str, str]]:
        """Id, source, and the JSON of the proposal, result and reasons: much quicker than `decisions`."""
        query = "SELECT id, source, proposed, result, reasons FROM decisions WHERE id BETWEEN ? AND ?"
        return self._rows(query, first_id, last_id)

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

    def _unreadable(self, error: sqlite3.Error) -> Refused:
        return Refused(f"{self.path}: the journal cannot be read: {error}")


def _moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)
