"""Write the site file's reference and its JSON Schema from the code: `python -m benchmarks.reference`."""

import json
from collections.abc import Iterator
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from benchmarks.manual import DOCS
from benchmarks.reference_plant import plant_keys
from controller.core.equipment import MOST_MODES
from controller.schema.points import Device
from controller.schema.quantities import SENSORS
from controller.schema.reuse import DeviceShorthand, Profile
from controller.schema.values import Table, seconds
from controller.site import Site
from controller.site.checks.points import MOST_VALUES
from controller.site.document import MOST_BYTES
from controller.site.summary import duration

INTRODUCTION = f"""\
# The site file

<!-- Written by `python -m benchmarks.reference` from controller/schema. Change the text there. -->

One TOML file, in UTF-8, describes a site. `airwarden init KIND` writes one to start from, `airwarden check`
says what it understood, and [wiring.md](wiring.md) goes from a register list to points. For completion in an
editor, copy [site.schema.json](site.schema.json) beside the file and make its first line
`#:schema ./site.schema.json`.

A duration is text with a unit: `"200ms"`, `"0.2s"`, `"5min"`, `"1h"`, `"2d"`. A path is relative to its file.
An error counts a list's entries from 1. The limits are {MOST_BYTES >> 20} MiB,
{MOST_VALUES:,} values to read, and {MOST_MODES:,} combinations of levels.

## Common files

`extends = "common.toml"`, above the first table, starts from another file, which may extend a third.
[install.md](install.md#a-fleet) builds a fleet in this way. A site's own file lies over its common files, and
they lie over the devices' [profiles](wiring.md#profiles). `airwarden check SITE --expand` prints the result.
A file with a `name` is a site itself, and passes on neither its `name` nor its `mode`.

| To | Write, for example |
|---|---|
| Change one key, and keep the rest of its table | `actuators.ac1.min_off = "10min"` |
| Remove a key, a point or a table | `sensors.outdoor_temperature = false` |
| Replace a list, such as `[[tariff]]` | the whole list |
| Replace a point | the whole point, with its `device` and its address. It then inherits nothing |
| Change every point of a list | `sensors.room_temperature.max_age = "5min"` |
| Change or remove one, by its device | `sensors.room_temperature.ac1 = false` |
| Or by its number | `actuators.blower.write.1.values = [0, 8000, 20000]` |
| Keep only one device's | `sensors.room_temperature.device = "probe"` |

A dotted key like these goes above the first table. Under `[sensors]`, leave out `sensors.`.

## Overrides and secrets

Each of these replaces a key of the file, and a later one wins. A name that matches no key is refused.

| From | Example |
|---|---|
| A file in `NAME.secrets/`, beside `NAME.toml` | `room.secrets/devices__weather__password` |
| Under systemd, a credential instead | `airwarden_devices__weather__password` |
| The environment | `AIRWARDEN_SITE__MODE=active`, `AIRWARDEN_LIMITS__TEMPERATURE='[20, 26]'` |

Case does not matter, and `_` stands for any punctuation in a name. No password is ever shown or recorded.

## Sensor names

The controller knows these names, and converts each to its unit. A sensor of any other name is only recorded.
Any sensor may be a list of probes. `battery_power` is positive while charging.

| Unit | Sensors |
|---|---|
"""
WORDS = {bool: "true or false", int: "whole number", float: "number", Path: "path"}
BOUNDS = {"gt": "above", "ge": "from", "le": "up to"}


class _TomlSchema(GenerateJsonSchema):
    """TOML has no null, and a default in the code is not in the file's terms."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        for key in getattr(schema["cls"], "WITHOUT", ()):
            del described["properties"][key]
        for key, field in _fields(schema["cls"]).items():
            if _is_duration(field):
                pattern = r"^ *([0-9]+\.?[0-9]*|\.[0-9]+) *(ms|s|min|h|d) *$"
                said = {"description": field.description} if field.description else {}
                described["properties"][key] = {"type": "string", "pattern": pattern, **said}
        described.pop("required", None)  # a common file or a profile may give it
        return described


def schema() -> str:
    described = Site.model_json_schema(schema_generator=_TomlSchema)
    described["properties"]["extends"] = {"type": "string", "description": "A common file to start from."}
    shorthand = DeviceShorthand.model_json_schema(schema_generator=_TomlSchema)
    described["$defs"]["Device"]["properties"] |= shorthand["properties"]
    described["$schema"] = _TomlSchema.schema_dialect
    return json.dumps(described, indent=1, ensure_ascii=False) + "\n"


def page() -> str:
    lines = [INTRODUCTION.rstrip()]
    for unit in dict.fromkeys(quantity.unit for quantity in SENSORS.values()):
        lines.append(
            f"| {unit} | {', '.join(f'`{name}`' for name, its in SENSORS.items() if its.unit == unit)} |"
        )
    lines += ["", "## Tables", "", "| Table | Takes | | |", "|---|---|---|---|"]
    for key, field in _fields(Site).items():
        origin, inner = get_origin(field.annotation), list(_tables_in(field.annotation))
        named = origin is dict and inner
        header = f"[[{key}]]" if origin is tuple else f"[{key}.NAME]" if named else f"[{key}]"
        kind = _kind(get_args(field.annotation)[1] if named else field.annotation).removeprefix("list of ")
        said = " ".join((field.description or inner[0].__doc__ or "").split())
        said = said if field.description else said.split(". ")[0].removesuffix(".") + "."
        lines.append(f"| `{header}` | {kind} | {_default(field, False)} | {said} |")
    tables = [*_tables_in(Site), Profile]
    tables.insert(tables.index(Device) + 1, DeviceShorthand)
    for table in tables:
        if table is Site:
            continue
        lines += ["", f"### {table.__name__}", "", " ".join((table.__doc__ or "").split())]
        own = _fields(table)
        if (parent := table.__mro__[1]) in tables:
            lacking = ", ".join(f"`{key}`" for key in _fields(parent) if key not in own)
            lines[-1] += f" It takes the keys of {_link(parent)}{f', except {lacking}' * bool(lacking)}."
            own = {key: field for key, field in own.items() if key not in _fields(parent)}
        lines += ["", *_rows(own)]
    return "\n".join([*lines, "", *plant_keys()]) + "\n"


def _fields(table: Any) -> dict[str, FieldInfo]:
    fields = {field.alias or name: field for name, field in table.model_fields.items()}
    return {key: fields[key] for key in table.keys_taken()}


def _tables_in(kind: Any, seen: dict[type[Table], None] | None = None) -> dict[type[Table], None]:
    seen = {} if seen is None else seen
    inner = list(get_args(kind))
    if isinstance(kind, type) and issubclass(kind, Table) and kind not in seen:
        seen[kind] = None
        inner = [field.annotation for field in _fields(kind).values()]
    for each in inner:
        _tables_in(each, seen)
    return seen


def _rows(fields: dict[str, FieldInfo]) -> Iterator[str]:
    yield from ("| Key | Takes | Default | |", "|---|---|---|---|")
    for key, field in fields.items():
        timed = _is_duration(field)
        kind = "duration" if timed else "text" if key == "hours" else _kind(field.annotation)
        limits = {name: getattr(m, name) for m in field.metadata for name in BOUNDS if hasattr(m, name)}
        limits = {name: bound for name, bound in limits.items() if abs(bound) < 1e9}
        bounds = [
            f"{BOUNDS[name]} {duration(limits[name]) if timed else f'{limits[name]:,}'}"
            for name in BOUNDS
            if name in limits
        ]
        bounds += [
            f"at most {m.max_length}"
            for m in field.metadata
            if hasattr(m, "max_length") and kind.startswith(("list", "a name"))
        ]
        said = " ".join((field.description or "").split())
        yield f"| `{key}` | {', '.join([kind, *bounds])} | {_default(field, timed)} | {said} |"


def _kind(kind: Any) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _kind(inner[0])
    if origin is Literal:
        return ", ".join(f"`{json.dumps(choice)}`" for choice in inner)
    if origin is tuple:
        return f"list of {'' if ... in inner else 'two: '}{_kind(inner[0])}"
    if origin is dict:
        return f"a name for each {_kind(inner[1])}"
    if inner:
        return " or ".join(dict.fromkeys(_kind(each) for each in inner if each is not NoneType))
    return _link(kind) if issubclass(kind, Table) else WORDS.get(kind, "text")


def _default(field: FieldInfo, timed: bool) -> str:
    given = field.default
    if field.is_required():
        return "**required**"
    if given is None or isinstance(given, Table) or given in ((), {}):
        return ""
    if given == (0, 1440) or (isinstance(given, tuple) and len(given) == 7):
        return "all"
    return f"`{json.dumps(duration(given).replace(' ', '') if timed else given, default=str)}`"


def _is_duration(field: FieldInfo) -> bool:
    marks = [*field.metadata, *(mark for kind in get_args(field.annotation) for mark in get_args(kind))]
    return any(getattr(mark, "func", None) is seconds for mark in marks)


def _link(table: type) -> str:
    return f"[{table.__name__}](#{table.__name__.lower()})"


if __name__ == "__main__":
    (DOCS / "site-file.md").write_text(page(), "utf-8")
    (DOCS / "site.schema.json").write_text(schema(), "utf-8")
