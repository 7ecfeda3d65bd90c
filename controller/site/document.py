"""A TOML file as tables that remember where they were written, and one such file laid over another."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from controller.errors import Refused
from controller.schema.values import Table
from controller.site.faults import in_words, toml_fault

MOST_BYTES = 2 * 2**20
MOST_DOTS = 1000  # on one line: the time to parse a dotted key grows with the square of its length
DEEPEST = 30
_PLACES = ({"table", "address"}, {"model", "address"}, {"topic"}, {"object"})  # each says where a point is

T = TypeVar("T", bound=Table)


class Origin(NamedTuple):
    file: Path
    key: str = ""

    def __str__(self) -> str:
        return f"{self.file}: {self.key}"

    def of(self, part: str | int) -> "Origin":
        """That of one key of this table, or of one entry of this list."""
        step = f"[{part + 1}]" if isinstance(part, int) else f".{part}"
        return Origin(self.file, (self.key + step).removeprefix("."))


class Document(dict[str, Any]):
    """A table. `origin` is where it began, and `later` has the keys that another file has set since."""

    def __init__(self, content: dict[str, Any], origin: Origin, later: dict[str, Origin] | None = None):
        super().__init__(content)
        self.origin, self.later = origin, dict(later or {})

    def origin_of(self, key: str) -> Origin:
        return self.later.get(key) or self.origin.of(key)

    def table(self, key: str) -> "Document":
        """An empty one if the key is absent or is no table, which the schema will report."""
        found = self.get(key)
        return found if isinstance(found, Document) else Document({}, self.origin.of(key))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        hint = "; `airwarden init` writes one" if isinstance(error, FileNotFoundError) else ""
        raise Refused(f"{path}: the site file cannot be read: {error.strerror}{hint}") from None
    if len(content) > MOST_BYTES:
        raise Refused(f"{path}: a site file may be at most {MOST_BYTES >> 20} MiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"{path}: line {line} is not UTF-8; save the file with that encoding") from None


def parse(path: Path, text: str) -> Document:
    if any(line.count(".") > MOST_DOTS for line in text.split("\n")):
        raise Refused(f"{path}: a line may have at most {MOST_DOTS} dots; break a long list over several")
    try:
        document: Document = _traced(tomllib.loads(text.removeprefix("\ufeff")), Origin(path), DEEPEST)
    except RecursionError:
        raise Refused(f"{path}: its lists or tables are nested too deeply") from None
    except ValueError as error:
        raise Refused(f"{path}: {toml_fault(error, text)}") from None
    return document


def _traced(value: Any, origin: Origin, room: int) -> Any:
    if not room:
        raise RecursionError
    if isinstance(value, dict):
        return Document({key: _traced(each, origin.of(key), room - 1) for key, each in value.items()}, origin)
    if isinstance(value, list):
        return [_traced(each, origin.of(place), room - 1) for place, each in enumerate(value)]
    return value


def validated(kind: type[T], table: Document) -> T:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        raise Refused("\n".join(f"{table.origin_of(key)}: {why}" for key, why in in_words(error))) from None


def listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def as_toml(document: Document) -> str:
    """As a person would write it: a point is one line."""
    import tomlkit  # slow to load, and seldom needed

    def laid_out(value: Any, inline: bool) -> Any:
        if isinstance(value, list) and any(isinstance(each, dict) for each in value):
            array = tomlkit.array()
            array.extend(laid_out(each, True) for each in value)
            return array.multiline(not inline)
        if not isinstance(value, dict):
            return value
        inline = inline or "device" in value
        table = tomlkit.inline_table() if inline else tomlkit.table()
        table.update({key: laid_out(each, inline) for key, each in value.items()})
        return table

    first = sorted(document, key=lambda key: (isinstance(document[key], dict), key != "site"))
    return tomlkit.dumps({key: laid_out(document[key], False) for key in first})


def copied(value: Any) -> Any:
    if isinstance(value, Document):
        return Document({key: copied(each) for key, each in value.items()}, value.origin, value.later)
    return [copied(each) for each in value] if isinstance(value, list) else value


def overlay(under: Any, over: Any) -> Any:
    """Tables merge key by key, and `false` removes a key. Neither argument is changed."""
    if not isinstance(over, Document) or _is_whole_point(over):
        return over
    points = listed(under)
    if points and all(isinstance(each, Document) and "device" in each for each in points):
        return _over_points(points, over)
    return _merged(under, over) if isinstance(under, Document) else over


def _merged(under: Document, over: Document) -> Document:
    merged = Document(under, under.origin, under.later)
    for key, value in over.items():
        removed = value is False and not isinstance(under.get(key, False), bool)
        if removed or (laid := overlay(under.get(key), value)) is None:
            del merged[key]
        else:
            merged[key], merged.later[key] = laid, over.origin_of(key)
    return merged


def _is_whole_point(table: Document) -> bool:
    """It takes no scale or type from the point that it replaces, which was somewhere else."""
    return "device" in table and any(table.keys() >= place for place in _PLACES)


def _over_points(points: list[Document], over: Document) -> Document | list[Document] | None:
    """A key that is an entry's number or device is for that entry alone, and `device` picks its entries."""
    names = [(str(place), point["device"]) for place, point in enumerate(points, start=1)]
    own = [
        key
        for key, value in over.items()
        if (value is False or isinstance(value, Document)) and any(key in each for each in names)
    ]
    shared = Document({key: over[key] for key in over if key not in own}, over.origin, over.later)
    picked = [point["device"] == over.get("device") for point in points]
    if "device" in over and not any(picked) and any(p["device"] != points[0]["device"] for p in points):
        return over  # which of them would it complete?
    laid = []
    for point, its_names, is_picked in zip(points, names, picked, strict=True):
        changes = [over[key] for key in own if key in its_names]
        if (is_picked or not any(picked)) and all(change is not False for change in changes):
            for change in (shared, *changes):
                point = change if _is_whole_point(change) else _merged(point, change)
            laid.append(point)
    return laid if len(laid) > 1 else next(iter(laid), None)


def trace(document: Document, key: str) -> tuple[Origin, Any]:
    """Where a key like `sensors.pm25[2].type` was written. If it is absent, also the table that lacks it."""
    node: Any = document
    origin, rest = document.origin, f".{key}"
    while rest:
        if isinstance(node, Document):
            # A name may have a dot in it, so the longest that fits is meant.
            fitting = [name for name in node if f"{rest}.".startswith((f".{name}.", f".{name}["))]
            if not fitting:
                return Origin(node.origin.file, (node.origin.key + rest).removeprefix(".")), node
            name = max(fitting, key=len)
            node, origin, rest = node[name], node.origin_of(name), rest[len(name) + 1 :]
        elif entry := _entry(node, rest):
            node, origin, rest = entry, entry.origin, rest.partition("]")[2]
        else:
            break
    return Origin(origin.file, origin.key + rest), None


def _entry(node: Any, rest: str) -> Document | None:
    number = rest[1:].partition("]")[0]
    if isinstance(node, list) and rest.startswith("[") and number.isdecimal():
        found = next(iter(node[int(number) - 1 :]), None)
        return found if isinstance(found, Document) else None
    return None
