"""The order of a poll's requests on one connection.

Interlocks and the handover go first, then the states of the equipment, then the sensors, and last whatever
did not answer the time before. Within each of these, the request that has waited longest goes first.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count, groupby
from typing import Generic, Self, TypeVar

import numpy as np

from controller.field.driver import Declined, Driver, Fault, Samples, Spikes, Unreachable
from controller.field.sources import Urgency

SHARE_OF_TICK = 0.8
LEAST_SHARE = 0.05  # of a poll's time, for each urgency, however long those before it took
POSTPONED = "the poll ran out of time, so it waits for its turn"


class Request:
    def __init__(self, device: str, what: str, cells: Sequence[int]) -> None:
        self.device, self.what, self.cells = device, what, cells
        self.urgency, self.turn, self.unanswered = Urgency.SENSOR, 0, False

    def halves(self) -> Sequence[Self]:
        """Smaller requests that would show what a device objects to."""
        return []


R = TypeVar("R", bound=Request)


class PollingDriver(Driver, Generic[R]):
    """A subclass calls `plan` before it samples, and has `fetch` and `values`."""

    def __post_init__(self) -> None:
        self.source_of = {cell: source for source in self.sources for cell in source.cells}
        self.cells = np.array([*self.source_of], int)
        self.unread: Collection[int] = self.source_of
        self.silent: dict[str, str] = {}  # self.devices that answered nothing when last asked, and why
        self._turns = count(1)

    def plan(self, requests: list[R]) -> None:
        self.requests = requests
        self._rank(requests)
        slowest_s = [
            3 * unit.timeout + unit.connect_delay + unit.request_gap * sum(r.device == name for r in requests)
            for name, unit in self.devices.items()
        ]
        self._allowed_s = max(SHARE_OF_TICK * self.site.site.tick, *slowest_s)

    def fetch(self, request: R) -> None:
        """Keep what it brings, or raise a `Fault`."""
        raise NotImplementedError

    def values(self) -> np.ndarray:
        """One for each of `cells`, from what has been kept."""
        raise NotImplementedError

    def sample(self, samples: Samples, spikes: Spikes) -> None:
        poll = _Round(time.monotonic() + self._allowed_s)
        ordered = sorted(self.requests, key=lambda request: (self._urgency(request), request.turn))
        for _, requests in groupby(ordered, self._urgency):
            self._fetch_all(
                list(requests), poll, max(poll.until, time.monotonic() + LEAST_SHARE * self._allowed_s)
            )
        samples.values[self.cells], samples.at[self.cells] = self.values(), samples.now
        self.unread = poll.failed
        if poll.failed or self.silent:
            self._report(poll, samples)
        if jumped := spikes(samples.values).intersection(self.source_of).difference(poll.failed):
            # The second reading stands, however hot. If there is none, the first does.
            again = _Round(poll.until)
            wanted = [
                r for r in self.requests if r.device not in poll.down and not jumped.isdisjoint(r.cells)
            ]
            self._fetch_all(wanted, again, poll.until)
            confirmed = np.isin(self.cells, list(jumped.difference(again.failed)))
            samples.values[self.cells[confirmed]] = self.values()[confirmed]

    def _rank(self, requests: Iterable[R]) -> None:
        for request in requests:
            request.urgency = min(self.source_of[cell].urgency for cell in request.cells)

    def _urgency(self, request: R) -> Urgency:
        return Urgency.SILENT if request.unanswered or request.device in self.silent else request.urgency

    def _fetch_all(self, requests: list[R], poll: "_Round", until: float) -> None:
        for request in requests:
            name = request.device
            overtime_s = self._allowed_s * (request.urgency == Urgency.INTERLOCK)
            if name in poll.down:
                poll.failed |= dict.fromkeys(request.cells, poll.down[name])
            elif time.monotonic() > until + overtime_s:
                poll.postponed = True
                poll.failed |= dict.fromkeys(request.cells, POSTPONED)
            elif fault := self._ask(request):
                requests += self._after(fault, request, poll)
            else:
                poll.answered.add(name)

    def _ask(self, request: R) -> Fault | None:
        """A sensor's last value rides out a lost reply. What counts only in this poll is asked again."""
        request.turn = next(self._turns)
        for last in (self._urgency(request) >= Urgency.SENSOR, True):
            try:
                self.fetch(request)
            except Fault as fault:
                if last or not fault.may_pass:
                    request.unanswered = fault.may_pass
                    return fault
            else:
                break
        request.unanswered = False
        return None

    def _after(self, fault: Fault, request: R, poll: "_Round") -> Sequence[R]:
        """What to ask instead. A device may waste one `timeout` in each poll, and no more."""
        name, why = request.device, str(fault)
        if fault.may_pass:
            poll.unanswered[name] = why
        else:
            poll.answered.add(name)
        poll.wasted_s[name] += fault.took_s
        if isinstance(fault, Unreachable):
            poll.down |= dict.fromkeys(self.devices, why)
            poll.unreachable = True
        elif isinstance(fault, Declined) and poll.wasted_s[name] <= self.devices[name].timeout:
            if halves := request.halves():
                self._rank(halves)
                return halves
            why = f"{name} declines {request.what}: {fault}"
        else:
            poll.down[name] = why
        poll.failed |= dict.fromkeys(request.cells, why)
        return []

    def _report(self, poll: "_Round", samples: Samples) -> None:
        silent = {name: why for name, why in poll.unanswered.items() if name not in poll.answered}
        still = {name: why for name, why in self.silent.items() if name not in poll.answered}
        self.silent = still | silent
        samples.at[list(poll.failed)] = np.nan
        samples.failed |= poll.failed
        samples.down |= self.silent | poll.down
        samples.gone |= set(self.devices if poll.unreachable else still)
        if poll.postponed:
            samples.slow.add(str(next(iter(self.devices.values())).endpoint))


class _Round:
    """What has happened so far in one poll."""

    def __init__(self, until: float) -> None:
        self.until, self.postponed, self.unreachable = until, False, False
        self.failed: dict[int, str] = {}  # by cell
        self.down: dict[str, str] = {}  # devices that are asked nothing more
        self.answered: set[str] = set()
        self.unanswered: dict[str, str] = {}
        self.wasted_s = defaultdict[str, float](float)
