"""Mangled site files. Each is refused by name, or is one that the controller can run. Nothing is opened."""

import random
import re
import tomllib
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from controller import Controller
from controller.errors import Refused
from controller.field.driver import Samples
from controller.field.modbus.driver import ModbusDriver
from controller.field.poll import Layout
from controller.field.quality import Cells
from controller.field.sources import sources_of
from controller.schema.actuators import Actuator
from controller.schema.points import Device, Interlock, Output, Point, Write
from controller.site import EXAMPLES, Site
from controller.site.advice import advice
from controller.site.document import parse
from controller.site.load import read_site
from controller.site.summary import summary

SECRET = "hunter2"
TEXTS = [
    re.sub(r"(?m) *#.*\n", "\n", path.read_text("utf-8")).replace("mqtt://", f"mqtt://me:{SECRET}@")
    for path in sorted(EXAMPLES.glob("*.toml"))
]
TOKEN = re.compile(r'"[^"\n]*"|\[[^\[\]\n]*\]|[\w.]+')
KEYS = sorted({key for table in (Point, Write, Interlock, Actuator, Device) for key in table.keys_taken()})
VALUES = [
    *("0", "1", "2", "3", "-1", "16", "65535", "65536", "0.5", "1e308", "1e-308", "nan", "inf", "9" * 400),
    *(
        "true",
        "[]",
        "{}",
        "[0]",
        "[1, 0]",
        "[0, 0]",
        "[0, 1]",
        "[0, 1, 2]",
        "[[0]]",
        "[0, 1e30]",
        "1979-05-27",
    ),
    *(
        '""',
        '" "',
        '"0s"',
        '"1h"',
        '"999d"',
        '"active"',
        '"trial"',
        '"F"',
        '"float32"',
        '"uint64"',
        '"\\u0000"',
    ),
    *(
        '"Asia"',
        '"../x"',
        '"a.b"',
        '"blowers"',
        "{ fan = [0, 2] }",
        f'"mqtt://me:{SECRET}@[x"',
        '"rtu:///x?baud=0"',
    ),
]


def one_round(rng: random.Random, tally: Counter[str]) -> None:
    text = rng.choice(TEXTS)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        text = _mangle(rng, text)
    try:
        try:
            loaded = read_site("fuzzed.toml", text)
        except Refused as refusal:
            assert all("fuzzed.toml" in line for line in str(refusal).split("\n")), refusal
            assert f":{SECRET}@" not in str(refusal), refusal
            tally["refused"] += 1
            return
        _nothing_dropped(tomllib.loads(loaded.text), loaded.site)
        _runs(loaded.site, text)
        tally["accepted"] += 1
    except Exception as error:
        error.add_note(text)
        raise


def _mangle(rng: random.Random, text: str) -> str:
    tokens = list(TOKEN.finditer(text))
    start, end = rng.choice(tokens).span()
    lines = text.split("\n")
    row, pair = rng.randrange(len(lines)), f"{rng.choice(KEYS)} = {rng.choice(VALUES)}"
    values = [token for token in tokens if text[token.start() - 2 : token.start()] == "= "]
    match rng.randrange(8):
        case 0:
            return text[:start] + rng.choice(tokens)[0] + text[end:]
        case 1:
            at = rng.randrange(start, end)
            return text[:at] + rng.choice(["", *'0x."[{\n-é\\']) + text[at + rng.randrange(2) :]
        case 2:
            del lines[row : row + rng.choice([1, 1, 7])]
        case 3:
            lines[row] = (
                lines[row].replace(" }", f", {pair} }}") if " }" in lines[row] else f"{lines[row]}\n{pair}"
            )
        case 4 | 5:
            start, end = rng.choice(values).span()
            return text[:start] + rng.choice(VALUES) + text[end:]
        case _:
            start, end = (chosen := rng.choice(values)).span()
            alike = [token[0] for token in values if token[0][0].isdigit() == chosen[0][0].isdigit()]
            return text[:start] + rng.choice(alike) + text[end:]
    return "\n".join(lines)


def _nothing_dropped(written: Any, read: Any) -> None:
    """Every key of the file is in the site, and every plain number is the same number."""
    if isinstance(written, dict):
        for key, value in written.items():
            if key == "via":  # it is replaced by the other device's address
                continue
            name = "json_path" if key == "json" else key
            _nothing_dropped(value, getattr(read, name) if isinstance(read, BaseModel) else read[key])
    elif isinstance(written, list):
        for value, other in zip(written, read, strict=True):
            _nothing_dropped(value, other)
    elif isinstance(written, int | float):
        assert written == read or float(written) == read, (written, read)


def _runs(site: Site, text: str) -> None:
    controller = Controller(site)
    equipment = controller.book.equipment
    assert controller.book.fallback.tolist() in equipment.modes.tolist()
    said = repr(
        [site.devices, summary(controller.book)["Devices"], *advice(controller.book, parse(EXAMPLES, text))]
    )
    assert f":{SECRET}@" not in said

    written = Counter[tuple[Any, ...]]()
    for _, point in site.points():
        if isinstance(point, Output):
            written.update(site.devices[point.device].claims(point))
            assert None not in [
                point.protocol.held(point, value) for value in getattr(point, "values", (0, 1))
            ]
    assert max(written.values()) == 1

    for writable in (False, True):
        sources = sources_of(site, writable)
        if wired := [source for source in sources if source.point.table]:
            ModbusDriver(site, site.devices, wired, writable, float, float)
        cells = Cells(sources, 0.0)
        samples = Samples(len(cells.source_of), 0.0)
        samples.values[:], samples.at[:] = 22.0, 0.0
        poll = Layout(site, sources).poll(cells.judge(samples))
    for readings in (poll.readings, {}):
        levels = controller.step(datetime(2025, 1, 1, tzinfo=UTC), readings).levels
        assert equipment.bank_levels(levels) in equipment.modes.tolist()
