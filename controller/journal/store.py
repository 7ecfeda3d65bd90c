"""Getting rows onto the disk. Nothing here raises: control must go on without a journal."""

import contextlib
import itertools
import os
import sqlite3
import time
from collections import deque
from pathlib import Path

from controller.journal.files import create
from controller.journal.layout import APPLICATION_ID, SCHEMA, VERSION

Row = tuple[str, tuple[object, ...]]  # a statement and its values

MOST_WAITING = 10_000  # about a week of rows
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
DAMAGE_ALARM_S = 86400.0


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.preamble: list[Row] = []  # what any file must hold before it takes the waiting rows
        self._waiting: deque[Row] = deque(maxlen=MOST_WAITING)
        self._database: sqlite3.Connection | None = None
        self._failure: str | None = None
        self._damage: str | None = None
        self._damaged_s = 0.0

    @property
    def trouble(self) -> str | None:
        if self._damage and time.monotonic() - self._damaged_s > DAMAGE_ALARM_S:
            self._damage = None
        return self._failure or self._damage

    def commit(self, rows: list[Row]) -> bool:
        """Rows that cannot be written wait in memory, and go with the next."""
        self._waiting += rows
        try:
            try:
                self._write()
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF not in DAMAGE:
                    raise
                self._set_aside(str(error))
                self._write()
        except (sqlite3.Error, OSError) as error:
            self._failure = f"The journal {self.path} cannot be written: {error}."
            self.close()
            return False
        self._failure = None
        return True

    def close(self) -> None:
        if self._database:
            with contextlib.suppress(sqlite3.Error):
                self._database.close()
        self._database = None

    def _write(self) -> None:
        if self._database and not self.path.exists():  # moved away: rows would go on into the moved file
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self.close()
        preamble = [] if self._database else self.preamble
        with self._database or self._open() as database:
            for statement, values in itertools.chain(preamble, self._waiting):
                database.execute(statement, values)
        self._waiting.clear()

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            os.close(create(self.path))
        self._database = database = sqlite3.connect(self.path, timeout=0.5, check_same_thread=False)
        owner, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if version > VERSION or owner not in (0, APPLICATION_ID):
            raise sqlite3.OperationalError("it belongs to a later release, or to another program")
        database.execute("PRAGMA journal_mode = WAL")  # readers and the daemon never wait for each other
        database.execute("PRAGMA synchronous = NORMAL")
        if version < VERSION:
            database.executescript(SCHEMA)
        return database

    def _set_aside(self, cause: str) -> None:
        names = (self.path.with_suffix(f".damaged-{number}.sqlite") for number in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        for ending in ("-wal", "-shm", ""):  # before closing, which would write into it and delete the log
            with contextlib.suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").rename(f"{aside}{ending}")
        self.close()
        self._damage = f"The journal was damaged ({cause}). It is kept as {aside}, and a new one was begun."
        self._damaged_s = time.monotonic()
