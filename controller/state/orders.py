"""The local operator's orders. Each is one file in the state directory, so it needs no running daemon.

A lockout is the file's being there: it stands even if what the file says is damaged, and the file has a
second name in case the first is lost. It names the unit's outputs as well as the unit, so it stands
whatever the unit or the site is called later.
"""

import contextlib
import getpass
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from pydantic import AwareDatetime, BaseModel, BeforeValidator, FiniteFloat, ValidationError

from controller.errors import Refused
from controller.journal import state_file
from controller.schema.values import no_such
from controller.site import Site
from controller.state.equipment import Address, other_names, outputs_of, units_at
from controller.state.lock import open_state_dir
from controller.state.spares import remove, store

Kind = Literal["hold", "lockout", "resume", "alarm-test"]

# Controls, which a terminal would obey; bytes that were not UTF-8; and marks that reorder a line.
NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
LOCKOUT, ENDINGS = ".order.lockout.", (".json", ".copy")

Text = Annotated[str, BeforeValidator(lambda given: NOT_TEXT.sub("\ufffd", " ".join(str(given).split())))]


class Order(BaseModel, frozen=True):
    version: Literal[1] = 1
    at: AwareDatetime
    by: Text
    reason: Text = ""
    level: int = 0
    lasts_s: FiniteFloat | None = None
    outputs: list[Address] = []

    def left_s(self, now: datetime) -> float:
        if self.lasts_s is None:
            return float("inf")
        return self.lasts_s - max(0.0, (now - self.at).total_seconds())


class Orders:
    def __init__(self, site: Site) -> None:
        self._site, self._outputs, self._stem = site, outputs_of(site), _stem(site)
        self._listed: object = None
        self._found: list[tuple[tuple[str, str], Path, Order]] = []

    def give(
        self, kind: Kind, name: str = "", *, reason: str = "", level: int = 0, lasts_s: float | None = None
    ) -> None:
        outputs = self._outputs.get(name, [])
        order = Order(
            at=datetime.now(UTC), by=_operator(), reason=reason, level=level, lasts_s=lasts_s, outputs=outputs
        )
        self.put(kind, name, order)

    def put(self, kind: Kind, name: str, order: Order) -> None:
        open_state_dir(self._site)
        path = (
            self._site.site.state_dir / f"{self._stem}{kind}{'.' if name else ''}{quote(name, safe='')}.json"
        )
        with self._refusing():
            try:
                store(path, order.model_dump_json())
            except OSError:
                if kind not in ("lockout", "resume"):
                    raise
                path.touch()  # these two need no words, and an empty file needs no room
        if kind == "lockout":
            with contextlib.suppress(OSError):  # not every file system has links
                remove(copy := path.with_suffix(".copy"))
                copy.hardlink_to(path)

    def withdraw(self, kind: str, name: str = "") -> None:
        with self._refusing():
            for path in [path for key, path, _ in self._files() if key == (kind, name)]:
                remove(path)

    def stands(self, kind: Kind, name: str = "") -> bool:
        """If the directory cannot be read, it may."""
        try:
            return (kind, name) in self.read()
        except Refused:
            return True

    def read(self) -> dict[tuple[str, str], Order]:
        """By kind and name. It is cheap until an order is given or withdrawn."""
        return {key: order for key, _, order in self._files()}

    def of_kind(self, kind: Kind) -> dict[str, Order]:
        return {name: order for (its_kind, name), order in self.read().items() if its_kind == kind}

    def _files(self) -> list[tuple[tuple[str, str], Path, Order]]:
        if (listing := self._listing()) != self._listed:
            self._found = [found for file in sorted(listing) for found in self._read(file, listing[file][1])]
            self._listed = listing
        return self._found

    def _listing(self) -> dict[str, tuple[int, int]]:
        folder = self._site.site.state_dir
        with self._refusing(), contextlib.suppress(FileNotFoundError):
            while True:
                files = [name for name in os.listdir(folder) if ".order." in name and name.endswith(ENDINGS)]
                with contextlib.suppress(FileNotFoundError):  # withdrawn this instant, so look again
                    found = {
                        n: os.lstat(folder / n) for n in files if n.startswith(self._stem) or LOCKOUT in n
                    }
                    return {name: (each.st_ino, each.st_mtime_ns) for name, each in found.items()}
        return {}

    def _read(self, file: str, written_ns: int) -> Iterator[tuple[tuple[str, str], Path, Order]]:
        path = self._site.site.state_dir / file
        kind, _, name = file.partition(".order.")[2].rpartition(".")[0].partition(".")
        try:
            order = Order.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            at = datetime.fromtimestamp(written_ns / 1e9, UTC)
            order = Order(at=at, by="?", reason="its record cannot be read", lasts_s=0)
        name, names = unquote(name), units_at(order.outputs, self._outputs) if kind == "lockout" else []
        by_name = file.startswith(self._stem) or (
            not order.outputs and any(file.startswith(_stem(other)) for other in other_names(self._site))
        )
        if by_name and (name in self._outputs or not names):
            names.append(name)
        return (((kind, each), path, order) for each in dict.fromkeys(names))

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            hint = "; only its owner and root give orders" if isinstance(error, PermissionError) else ""
            raise Refused(f"{self._site.site.state_dir}: {error.strerror}{hint}") from None


def units_named(site: Site, name: str) -> list[str]:
    """An actuator, or the units of a group."""
    units = [unit for unit, actuator in site.actuators.items() if name in (unit, actuator.group)]
    if not units:
        raise Refused(no_such("actuator", name, [*site.actuators, *site.banks]))
    return units


def _stem(site: Site) -> str:
    return state_file(site, "order.").name


def _operator() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # an account with no name
        return f"uid {os.getuid()}"
