"""The interface to a protocol. A driver reads samples, writes, and lets go; only it knows how."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from controller.field.sources import Source
from controller.schema import Site
from controller.schema.points import Device, Output, Point

Spikes = Callable[[np.ndarray], set[int]]


class Fault(Exception):
    """A request failed, for the reason given in words."""

    may_pass = True  # asking again may help
    took_s = 0.0  # for the device to say no


class Unreachable(Fault):
    """There is no connection, so nothing was sent."""


class Declined(Fault):
    """The device answered, and said no."""

    may_pass = False


class Written(NamedTuple):
    """Confirmed: it reads back. Refused: it surely had no effect. Unknown: it may have, or may yet."""

    outcome: Literal["confirmed", "refused", "unknown"]
    detail: str = ""


class Slot(NamedTuple):
    """Our place in the priority array of an output."""

    value: float | None  # `None` if it is empty
    overridden_at: int | None  # the higher priority that commands the output, if there is one


class Samples:
    """What the drivers bring to one poll, by cell. A NaN value is the device saying that it has none."""

    def __init__(self, count: int, now: float) -> None:
        self.now = now
        self.values, self.at = np.full((2, count), math.nan)  # `at` stays NaN where nothing new has come
        self.failed: dict[int, str] = {}  # why there is no new value, or why the new one is NaN
        self.down: dict[str, str] = {}  # devices that could not be read to the end, and why
        self.gone: set[str] = set()  # those of them that have not merely lost one message
        self.slow: set[str] = set()  # endpoints whose points could not all have their turn
        self.slots: dict[int, Slot] = {}


@dataclass(eq=False)
class Driver:
    """One connection, and the devices behind it. A protocol's is `DRIVER` in its folder's `driver.py`."""

    site: Site
    devices: Mapping[str, Device]
    sources: Sequence[Source]
    writable: bool
    clock: Callable[[], float]  # ages are measured on it; timeouts take real time
    wall: Callable[[], float]  # for the timestamps in messages

    def __post_init__(self) -> None:
        """Prepare the connection, without waiting for any device."""

    def sample(self, samples: Samples, spikes: Spikes) -> None:
        """Fill in the cells of `sources`, and never raise. `spikes` picks those worth a second reading."""
        raise NotImplementedError

    def read(self, point: Point) -> float | None:
        """A point's first value as it is now, or a `Fault`."""
        raise NotImplementedError

    def write(self, output: Output, value: float, read_back: bool) -> Written:
        raise NotImplementedError

    def relinquish(self, output: Output) -> Written:
        """Take our command out of its slot, in a protocol that has slots."""
        return Written("confirmed")

    def raw(self, source: Source, cell: int) -> str:
        """What last came for a cell, for `probe` to show."""
        return ""

    def clues(self, cell: int) -> Iterator[str]:
        """What might be wrong with the site file, if a cell's value looks wrong."""
        yield from ()

    @classmethod
    def listing(cls, name: str, device: Device) -> Iterator[str]:
        """The points that a device offers, as lines of a site file, or a `Fault`."""
        raise Fault(f"it is {device.protocol.device_is}, which cannot list its points")

    def wait_for_messages(self, timeout_s: float) -> bool:
        return True

    def hang_up(self) -> None:
        """Leave the device free for another master, until the next request."""

    def close(self) -> None:
        self.hang_up()


def number(value: float | None) -> str:
    return "?" if value is None else f"{value:.6g}"
