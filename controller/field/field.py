"""Everything that the site is wired to, behind one object."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module

from controller.errors import Refused
from controller.field.driver import Driver, Fault, Samples, Written
from controller.field.poll import Layout, Poll
from controller.field.power import Power
from controller.field.quality import Cells, state_of
from controller.field.sources import sources_of
from controller.schema import Site
from controller.schema.points import Contact, Device, Output, Point


class Field(AbstractContextManager["Field"]):
    """For one thread at a time. A poll, a read or a write never raises for a fault in the field."""

    def __init__(
        self,
        site: Site,
        *,
        writable: bool = False,
        clock: Callable[[], float] = time.monotonic,
        wall: Callable[[], float] = time.time,
    ) -> None:
        """Ages are measured on `clock`, and messages' timestamps against `wall`. Timeouts take real time."""
        if writable and site.site.mode == "shadow":
            raise Refused('site.mode is "shadow", and in shadow nothing is ever written')
        self.site, self._clock = site, clock
        self.sharing = not writable  # hang up after each use, for a device that takes one connection only
        self.sources = sources = sources_of(site, writable)
        self._cells, self._layout = Cells(sources, clock()), Layout(site, sources)
        self.drivers: dict[str, Driver] = {}  # by device
        for devices in _connections(site):
            own = [source for source in sources if source.point.device in devices]
            driver = driver_for(next(iter(devices.values())))(site, devices, own, writable, clock, wall)
            self.drivers |= dict.fromkeys(devices, driver)
        self._drivers = list(dict.fromkeys(self.drivers.values()))
        self._polled = [d for d in self._drivers if d.sources and d.sources[0].point.polled]
        self._listening = [d for d in self._drivers if d.sources and d not in self._polled]
        self._threads = ThreadPoolExecutor(max(1, len(self._polled) - 1), "poll")
        self._power = Power(site, sources)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._threads.shutdown()
        for driver in self._drivers:
            driver.close()

    def hang_up(self) -> None:
        for driver in self._drivers:
            driver.hang_up()

    def wait_for_messages(self, timeout_s: float) -> bool:
        """Until each point that is not polled has been heard from since the last poll."""
        return all(driver.wait_for_messages(timeout_s) for driver in self._drivers)

    def poll(self) -> Poll:
        """Connections are polled side by side. Messages are collected last, so that they are the newest."""
        samples, spikes = Samples(len(self._cells.source_of), self._clock()), self._cells.spikes
        with self._in_use():
            others = [self._threads.submit(driver.sample, samples, spikes) for driver in self._polled[1:]]
            try:
                for driver in self._polled[:1]:
                    driver.sample(samples, spikes)
            finally:
                for other in others:
                    other.result()
        for driver in self._listening:
            driver.sample(samples, spikes)
        self._power.from_counters(samples)
        judged = self._cells.judge(samples)
        self._power.from_currents(judged)
        return self._layout.poll(judged, samples.slots)

    def read(self, point: Point) -> float | None:
        """One value, read afresh or from the newest message, without `invert` or `healthy`."""
        with self._in_use(), suppress(Fault):
            return self.drivers[point.device].read(point)
        return None

    def contact(self, contact: Contact) -> bool | None:
        """Its state now. One lost reply does not make it unreadable."""
        value = self.read(contact)
        return state_of(contact, self.read(contact) if value is None else value)

    def write(self, output: Output, value: float, *, read_back: bool = True) -> Written:
        """Send one write, once. Without `read_back`, the device's acknowledgement confirms it."""
        with self._in_use():
            return self.drivers[output.device].write(output, value, read_back)

    def relinquish(self, output: Output) -> Written:
        """Leave an output to whoever commands it at a lower priority. A register has nothing to take back."""
        with self._in_use():
            return self.drivers[output.device].relinquish(output)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.sharing:
                self.hang_up()


def driver_for(device: Device) -> type[Driver]:
    """A protocol's code is loaded only for a site that uses it."""
    driver: type[Driver] = import_module(f"controller.field.{device.protocol.title.lower()}.driver").DRIVER
    return driver


def _connections(site: Site) -> list[dict[str, Device]]:
    """Devices with one endpoint and one login share a connection."""
    used, groups = {point.device for _, point in site.points()}, dict[object, dict[str, Device]]()
    for name, device in site.devices.items():
        login = (device.username, device.password, device.ca_file, device.cert_file, device.server_name)
        groups.setdefault((device.endpoint, login), {})[name] = device
    return [devices for devices in groups.values() if used & devices.keys()]
