"""The HTTP driver: each device is one address, whose answer holds its points."""

from functools import partial

from controller.field.driver import Samples, Spikes
from controller.field.http.fetcher import Fetcher
from controller.field.messages import Listener


class HttpDriver(Listener):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._own = {name: [s for s in self.sources if s.point.device == name] for name in self.devices}
        self._fetchers = {
            name: Fetcher(device, self.clock, partial(self.receive, self._own[name]))
            for name, device in self.devices.items()
            if self._own[name]
        }

    def trouble(self, device: str) -> str | None:
        """One failed fetch is no alarm."""
        fetcher = self._fetchers.get(device)
        return fetcher.trouble if fetcher and fetcher.failures > 1 else None

    def sample(self, samples: Samples, spikes: Spikes) -> None:
        super().sample(samples, spikes)
        for name, fetcher in self._fetchers.items():
            if (why := fetcher.trouble) and name not in samples.down:
                samples.failed |= {cell: why for source in self._own[name] for cell in source.cells}
            fetcher.tick()

    def wait_for_messages(self, timeout_s: float) -> bool:
        for fetcher in self._fetchers.values():
            fetcher.wait(timeout_s)
            fetcher.tick(at_once=True)
        for fetcher in self._fetchers.values():
            fetcher.wait(timeout_s)
        return super().wait_for_messages(0)


DRIVER = HttpDriver
