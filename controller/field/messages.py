"""For protocols whose values arrive by themselves: each point's latest usable message, and its age."""

import math
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from controller.field.driver import Driver, Samples, Spikes, Unreachable
from controller.field.payloads import Unusable, parse, sent_at, values_in
from controller.field.quality import state_of
from controller.field.sources import Source
from controller.schema.points import Point


class Heard(NamedTuple):
    values: list[float]
    at: float  # on the monotonic clock


class Listener(Driver):
    def __post_init__(self) -> None:
        self._news = threading.Condition()
        self._heard: dict[Source, Heard] = {}  # since the last poll
        self._trips: dict[Source, Heard] = {}  # likewise
        self._latest: dict[Point, float] = {}
        self._payloads: dict[Source, bytes] = {}
        self._unusable: dict[Source, str] = {}
        self._silent = set(self.sources)

    def trouble(self, device: str) -> str | None:
        """Why nothing can arrive from a device, if that is known."""
        raise NotImplementedError

    def sample(self, samples: Samples, spikes: Spikes) -> None:
        with self._news:
            heard, trips, self._silent = self._heard, self._trips, set(self.sources)
            # A trip is shown to one poll, even if it has cleared. What came after it waits for the next.
            self._heard, self._trips = {s: heard[s] for s in trips if s in heard}, {}
            samples.failed |= {cell: why for source, why in self._unusable.items() for cell in source.cells}
        down = {name: why for name in self.devices if (why := self.trouble(name))}
        samples.down |= down
        samples.gone |= down.keys()
        for source in self.sources if down else ():
            if why := down.get(source.point.device):
                samples.failed |= dict.fromkeys(source.cells, why)
                if source.role == "interlock":  # a trip could not reach us, so "clear" no longer stands
                    heard[source] = Heard([math.nan], self.clock())
                    samples.failed[source.cells[0]] = "nothing has come since the connection was lost"
        for source, message in (heard | trips).items():
            cells = slice(source.cells.start, source.cells.stop)
            samples.values[cells], samples.at[cells] = message

    def read(self, point: Point) -> float | None:
        if why := self.trouble(point.device):
            raise Unreachable(why)
        with self._news:
            tripped = [trip.values[0] for source, trip in self._trips.items() if source.point == point]
            value = tripped[0] if tripped else self._latest.get(point, math.nan)
        return None if math.isnan(value) else value

    def raw(self, source: Source, cell: int) -> str:
        text = self._payloads.get(source, b"").decode(errors="replace")
        return "".join(letter if letter.isprintable() else " " for letter in text)

    def wait_for_messages(self, timeout_s: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: all(s.stands for s in self._silent), timeout_s)

    def receive(self, sources: Iterable[Source], payload: bytes, retained: bool = False) -> None:
        """From any thread: one message, and the points that are in it."""
        with self._news:
            document = None
            for source in sources:
                self._payloads[source] = payload[:200]
                try:
                    document = parse(payload) if document is None else document
                    values = values_in(document, source.point, source.standard_unit)
                    known = source.role == "interlock" and not math.isnan(values[0])
                    trips = known and state_of(source.point, values[0])
                    # A trip that has just come counts, whatever its sender's clock says.
                    age_s = 0.0 if trips and not retained else self._age_s(document, source, retained)
                    heard = Heard(values, self.clock() - age_s)
                except Unusable as why:
                    self._unusable[source] = f"on {source.point.protocol.where(source.point)}, {why}"
                else:
                    self._unusable.pop(source, None)
                    if trips:
                        self._trips[source] = heard
                    if heard.at >= self._heard.get(source, Heard([], -math.inf)).at:
                        self._heard[source], self._latest[source.point] = heard, values[0]
                if not retained or source not in self._unusable:
                    self._silent.discard(source)
            self._news.notify_all()

    def _age_s(self, document: Any, source: Source, retained: bool) -> float:
        if source.point.timestamp is None:
            if retained and not source.stands:
                raise Unusable("the message is a retained one of unknown age; a `timestamp` would date it")
            return 0.0
        now_s = self.wall()
        age_s = now_s - sent_at(document, source.point.timestamp, self.site.site.timezone, now_s)
        if abs(age_s) > source.max_age_s:
            side = "old" if age_s > 0 else "ahead of this computer's clock"
            raise Unusable(f"the message's timestamp is {abs(age_s) / 60:,.0f} min {side}")
        return max(0.0, age_s)
