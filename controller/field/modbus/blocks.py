"""The plan of a poll: which requests fetch the site's registers, and where their words go in one image."""

from collections.abc import Mapping
from typing import NamedTuple

from controller.field.polling import Request
from controller.schema.points import Device, Point

MOST_BITS = 2000


class Span(NamedTuple):
    """Addresses that must come in one request, and the cell that depends on them."""

    start: int
    end: int
    cell: int


class Block(Request):
    def __init__(self, area: Point, origin: int, spans: list[Span]) -> None:
        """`area` is any point whose addresses count from the same place. Add `origin` for the image's."""
        self.area, self.table, self.origin, self.spans = area, str(area.table), origin, spans
        self.start, self.end = spans[0].start, max(span.end for span in spans)
        within = f"model {area.model} at" if area.model else area.table
        super().__init__(area.device, f"{within} {self.start}", [span.cell for span in spans])

    def halves(self) -> list["Block"]:
        """Smaller requests that would show which address a device objects to. No value is ever split."""
        ranges = sorted({span[:2] for span in self.spans})
        if len(ranges) == 1:
            return []
        cut = next(i for i, span in enumerate(self.spans) if span[:2] == ranges[len(ranges) // 2])
        return [Block(self.area, self.origin, s) for s in (self.spans[:cut], self.spans[cut:])]


class Plan:
    def __init__(self, devices: Mapping[str, Device], values: Mapping[int, tuple[Point, int]]) -> None:
        """`values` has a point and an address for each cell to be read."""
        wanted: dict[tuple[object, range | None], list[Span]] = {}
        for index, (point, address) in values.items():
            device, where = devices[point.device], (point.device, point.table, point.model, point.occurrence)
            for span in _spans(point, address, index, device.most_registers):
                fixed = device.fixed_read(str(point.table), span.start, span.end)
                wanted.setdefault((where, fixed), []).append(span)

        self.blocks: list[Block] = []
        self.size = 0
        self.word_at, self.exponent_at = dict.fromkeys(values, 0), dict.fromkeys(values, 0)
        for (_, fixed), spans in wanted.items():
            area, _ = values[spans[0].cell]
            device = devices[area.device]
            most = MOST_BITS if area.is_bits else device.most_registers
            for run in [sorted(spans)] if fixed else _runs(sorted(spans), device.read_across, most):
                block = Block(area, self.size - run[0].start, run)
                self.blocks.append(block)
                self.size += block.end - block.start
                for start, end, index in run:
                    point, address = values[index]
                    if start <= address < end:
                        self.word_at[index] = block.origin + address
                    if point.scale_address is not None and start <= point.scale_address < end:
                        self.exponent_at[index] = block.origin + point.scale_address


def _spans(point: Point, address: int, index: int, most: int) -> list[Span]:
    own, scale = Span(address, address + point.width, index), point.scale_address
    if scale is None:
        return [own]
    # A scale can change between two requests, so it comes with its value wherever one request can hold both.
    both = Span(min(own.start, scale), max(own.end, scale + 1), index)
    return [both] if both.end - both.start <= most else [own, Span(scale, scale + 1, index)]


def _runs(spans: list[Span], gap: int, most: int) -> list[list[Span]]:
    runs: list[list[Span]] = []
    end = 0
    for span in spans:
        if runs and span.start <= end + gap and span.end - runs[-1][0].start <= most:
            runs[-1].append(span)
            end = max(end, span.end)
        else:
            runs.append([span])
            end = span.end
    return runs
