"""The devices' registers and topics, and how the site's points lie in them."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import count
from typing import Any

from controller.field.modbus import sunspec
from controller.schema.points import Contact, Point
from controller.schema.protocols import bacnet
from controller.schema.protocols.modbus import codec
from controller.schema.protocols.modbus.keys import FUNCTIONS
from controller.schema.protocols.mqtt import JsonPath
from controller.schema.quantities import SENSORS
from controller.site import Site
from simulators.devices.faults import Faults
from simulators.devices.objects import BacnetObject

FULL_SCALE = {"battery_power": 3000.0, "co2": 5000.0}  # what a scale factor must leave room for

_decode = lru_cache(maxsize=4096)(codec.decode)


class Wiring:
    """A point is named by its key in the site file less the table: `fire`, `remote`, `cooling.feedback`."""

    def __init__(self, site: Site, faults: Faults, now: Callable[[], datetime]) -> None:
        self._faults, self._now = faults, now
        units = {name: (device.endpoint, device.id) for name, device in site.devices.items()}
        memory = {unit: {table: dict[int, int]() for table in FUNCTIONS} for unit in units.values()}
        objects = {unit: dict[str, BacnetObject]() for unit in units.values()}
        self.tables = {name: memory[unit] for name, unit in units.items()}
        self.objects = {name: objects[unit] for name, unit in units.items()}
        self.declared: dict[str, list[Point]] = {}
        for key, point in site.points():
            name = "alarm" if key == "alarms.output" else key.split(".", 1)[1]
            self.declared.setdefault(name, []).append(point)
        for table in {id(self._table(p)): self._table(p) for _, p in self._each() if p.model}.values():
            self._lay_out_models(table)
        for name, device in site.devices.items():
            for read in device.fixed_reads:
                self.tables[name][read.table] |= dict.fromkeys(
                    range(read.address, read.address + read.count), 0
                )
        self.actual = dict(self.declared)  # where a fault has moved or rescaled a point, the two differ
        self.shown: dict[str, list[float]] = {}
        self.topics: dict[tuple[str, str | None], list[str]] = {}  # the names in each topic or HTTP answer
        self._names_at: dict[tuple[int, int], set[str]] = {}
        for name, point in self._each():
            if not point.polled:
                self.topics.setdefault((point.device, point.topic), []).append(name)
            elif point.object:
                standard = SENSORS[name].unit if name in SENSORS and point.is_measurement else None
                new = BacnetObject(
                    name, point.unit or standard, point.is_output, float("state" in point.object)
                )
                self.objects[point.device].setdefault(point.object, new).points |= {name, name.split(".")[0]}
            else:
                self._map(name, point, site.devices[point.device].read_across)
        self.names_in = lru_cache(maxsize=4096)(self._names_in)

    def rewire(self) -> None:
        """Act out the faults that move or rescale a point."""
        self.actual = actual = dict(self.declared)
        for fault in self._faults:
            if fault.kind == "scaled":
                actual[fault.target] = [
                    point.model_copy(update={"scale": point.scale / fault.value})
                    for point in actual[fault.target]
                ]
            elif fault.kind == "swapped":
                one, other = actual[fault.target], actual[fault.value]
                actual[fault.target], actual[fault.value] = _moved(one, other), _moved(other, one)

    def show(self, name: str, value: Any) -> None:
        """Put a value, or a list of them, where a client will find it. A contact's is true or false."""
        if name not in self.actual:
            return
        points, faults = self.actual[name], self._faults
        if faults:
            cut_off = faults.on("unplugged", [points[0].device]) and not name.endswith(".healthy")
            if name in self.shown and (cut_off or faults.on("frozen", [name])):
                return
            if fixed := faults.on("reads", [name]):
                value = fixed.value
        listed = value if isinstance(value, list | tuple) else [value] * sum(point.count for point in points)
        self.shown[name] = values = [math.nan if each is None else each for each in listed]
        remaining = iter(values)
        for point in points:
            for address, each in zip(point.addresses, remaining, strict=False):
                if point.polled:
                    self.put(point, _polarised(point, each), address)
        if faults and points[0].table and (raw := faults.on("raw", [name])):
            words = raw.value if isinstance(raw.value, list | tuple) else [raw.value]
            self._table(points[0]).update(enumerate(words, points[0].addresses[0]))

    def put(self, point: Point, value: float, address: int | None = None) -> None:
        """What does not fit the register shows as its "no sensor" marker. A command goes in last."""
        if point.object:
            try:
                raw = bacnet.to_raw(point, value)
            except ValueError:
                raw = math.nan
            if point.is_output:
                self.object_of(point).command(raw)
            else:
                self.object_of(point).default = raw
            return
        table, address = self._table(point), point.addresses[0] if address is None else address
        exponent = 0 if point.scale_address is None else (table[point.scale_address] + 128) % 256 - 128
        try:
            words = codec.encode(point, value, exponent, table.get(address, 0))
        except ValueError:
            if point.bit is not None or point.table in ("coil", "discrete"):
                return
            words = codec.marker_words(
                point, [*codec.markers(point), 2**point.bits - 1][0], table.get(address, 0)
            )
        if point.bit is not None and point.width > 1:  # its other bits stay
            masks = codec.marker_words(point, 1 << point.bit)
            words = [table.get(address + i, 0) & ~mask | words[i] for i, mask in enumerate(masks)]
        table.update(enumerate(words, address))

    def object_of(self, point: Point) -> BacnetObject:
        return self.objects[point.device][str(point.object)]

    def words(self, point: Point) -> tuple[int, ...]:
        table, first = self._table(point), point.addresses[0]
        return tuple(table.get(address, 0) for address in range(first, first + point.width))

    def value(self, point: Point) -> float:
        """Of an output, as the equipment understands it."""
        if point.object:
            return bacnet.from_raw(point, self.object_of(point).value)
        return _decode(point, self.words(point)) or 0.0

    def payload(self, names: Iterable[str], topic: str | None, more: Iterable[tuple[JsonPath, Any]]) -> bytes:
        """A bare value, or one JSON document that holds each of these points, and `more` at its paths."""
        root: dict[str, Any] = {}
        for path, value in more:
            _place(root, path.split(".") if isinstance(path, str) else path, value)
        for name in dict.fromkeys(names):
            if self._faults and (raw := self._faults.on("raw", [name])):
                return raw.value if isinstance(raw.value, bytes) else str(raw.value).encode()
            remaining = iter(self.shown[name])
            for point in self.actual[name]:
                values = [_sent(point, each) for _, each in zip(range(point.count), remaining, strict=False)]
                if not point.polled and point.topic == topic:
                    _place(root, point.json_keys, values if point.count > 1 else values[0])
                    if stamp := point.timestamp:
                        keys = stamp.split(".") if isinstance(stamp, str) else stamp
                        _place(root, keys, self._now().isoformat(timespec="milliseconds"))
        return json.dumps(root.get("")).encode()

    def _lay_out_models(self, table: dict[int, int]) -> None:
        """Give a SunSpec unit its chain of blocks, and its points their addresses on the wire."""
        sizes = {(1, 1): 68}  # by model and occurrence
        for point in (p for _, p in self._each() if p.model and self._table(p) is table):
            end = max(point.addresses[-1] + point.width, (point.scale_address or 0) + 1)
            for key in ((point.model or 0, occurrence + 1) for occurrence in range(point.occurrence)):
                sizes[key] = max(sizes.get(key, 2), end)
        words, starts = [*sunspec.MARKER], {}
        for (model, occurrence), size in sorted(sizes.items()):
            starts[model, occurrence] = sunspec.BASES[0] + len(words)
            words += [model, size - 2] + [0] * (size - 2)
        table.update(enumerate([*words, sunspec.END, 0], sunspec.BASES[0]))

        def placed(point: Point) -> Point:
            start = starts[point.model or 0, point.occurrence]
            scale = None if point.scale_address is None else start + point.scale_address
            return point.model_copy(update={"address": start + point.addresses[0], "scale_address": scale})

        for points in self.declared.values():
            points[:] = [placed(p) if p.model and self._table(p) is table else p for p in points]

    def _each(self) -> Iterator[tuple[str, Point]]:
        return ((name, point) for name, points in self.declared.items() for point in points)

    def _table(self, point: Point) -> dict[int, int]:
        return self.tables[point.device][str(point.table)]

    def _map(self, name: str, point: Point, read_across: int) -> None:
        """Only the point's own block exists, so a read that strays from it gets exception 2."""
        table, own = self._table(point), [a + i for a in point.addresses for i in range(point.width)]
        ends = own if point.scale_address is None else [*own, point.scale_address]
        for address in range(min(ends), max(ends) + 1 + read_across):
            table.setdefault(address, 0)
        for address in own:
            self._names_at.setdefault((id(table), address), set()).update({name, name.split(".")[0]})
        if point.scale_address is not None:
            for exponent in range(-2, codec.MOST_EXPONENT):
                with suppress(ValueError):
                    codec.encode(point, math.copysign(FULL_SCALE.get(name, 300.0), point.scale), exponent)
                    table[point.scale_address] = exponent % 65536
                    break

    def _names_in(self, device: str, table: str, address: int, count: int) -> frozenset[str]:
        """The points that a request touches, and the actuators that they belong to."""
        place = id(self.tables[device][table])
        return frozenset().union(*(self._names_at.get((place, address + i), ()) for i in range(count)))


def _moved(points: list[Point], places: list[Point]) -> list[Point]:
    where = {"device", "table", "address", "bit", "object", "json_path"}
    return [p.model_copy(update=to.model_dump(include=where)) for p, to in zip(points, places, strict=True)]


def _polarised(point: Point, value: float) -> float:
    if not isinstance(point, Contact):
        return value
    state = bool(value) != point.invert
    if not point.when:
        return state
    return point.when[0] if state else next(n for n in count(int(bool(point.object))) if n not in point.when)


def _sent(point: Point, value: float) -> float | None:
    gain, shift = point.conversion
    return round((_polarised(point, value) - shift) / gain, 6) if math.isfinite(value) else None


def _place(root: dict[str, Any], keys: Sequence[str], value: object) -> None:
    *tables, last = "", *keys
    for key in tables:
        root = root.setdefault(key, {})
    root[last] = value
