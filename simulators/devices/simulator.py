"""A simulated site on its ports, served from a thread of its own, with the controls of a test bench."""

import asyncio
import math
import threading
import time
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Literal, Self

from controller.core.snapshot import Readings
from controller.errors import Refused
from controller.field.http.fetcher import target_of
from controller.field.sources import sources_of
from controller.schema.endpoints import Endpoint
from controller.schema.points import Device
from controller.site import Site
from simulators.devices.bench import off_bench
from simulators.devices.broker import SimulatedBroker
from simulators.devices.faults import InjectedFault, checked
from simulators.devices.forecasts import forecast_parts
from simulators.devices.modbus import Server
from simulators.devices.objects import BacnetObject
from simulators.devices.plant_room import Change, Frame, PlantRoom
from simulators.devices.room import Room, endless_weather
from simulators.devices.web import Answer, web_server
from simulators.kpi import Kpis
from simulators.plants import STEP_S, Parameters
from simulators.weather import Weather, with_holidays

WAKE_S, MOST_MINUTES_A_WAKE = 0.05, 100
LONGEST_SILENCE_S, MESSAGES_IN_MAX_AGE = 300.0, 5
FORECAST_EVERY_S = 900.0
BROKER_TURNS = 12  # of the event loop, for amqtt to get a message onto its sockets


class Simulator:
    """A context manager. It is also a clock, with `now` and `monotonic`, for a daemon in the same process."""

    def __init__(
        self,
        site: Site,
        *,
        live: bool = True,
        speed: float = 1.0,
        start: datetime | None = None,
        weather: Weather | None = None,
        params: Parameters | None = None,
        seed: int = 0,
        thermostat: bool = True,
    ) -> None:
        """A `live` room runs `speed` times as fast as the wall clock, and the devices' timers keep real time.

        Otherwise all time stands still between calls of `advance`. Without `thermostat`, the PLC leaves the
        equipment to a legacy controller on the bus.
        """
        if real := off_bench(site):
            raise Refused(f"devices.{real[0]}: a simulator serves only 127.0.0.1 and its own .pty lines")
        self.site, self._live, self._speed = site, live, speed
        begins = (start or datetime.now(UTC)).astimezone(site.site.timezone).replace(second=0, microsecond=0)
        minutes = (
            with_holidays(weather, site).each_minute() if weather else endless_weather(site, begins, seed)
        )
        room = Room(site, minutes, params, seed)
        self._start, self._started_s = room.now.time, time.monotonic()
        self._advanced_s = self._room_s = 0.0
        self._inside = PlantRoom(site, room, thermostat, self.monotonic, self.now)
        self.room, self.plc, self._lock = room, self._inside.plc, self._inside.lock

        self._period_s: dict[tuple[str, str], float] = {}
        for source in sources_of(site, writable=True):
            if topic := source.point.topic:
                most_s = min(site.site.tick, 1.0) if live else LONGEST_SILENCE_S
                period_s = (
                    source.max_age_s / MESSAGES_IN_MAX_AGE if source.point.is_measurement else site.site.tick
                )
                key = (source.point.device, topic)
                self._period_s[key] = min(period_s, self._period_s.get(key, most_s))
        for forecast in site.forecasts.values():
            if forecast.topic:
                self._period_s.setdefault((forecast.device, forecast.topic), FORECAST_EVERY_S)
        self._due_s = dict.fromkeys(self._period_s, 0.0)
        self._served: dict[Endpoint, AsyncExitStack] = {}
        self._brokers: dict[Endpoint, SimulatedBroker] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="simulator", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._call(self._match_ports())
        except BaseException:
            self.close()
            raise
        if self._live:
            keeping = asyncio.run_coroutine_threadsafe(self._keep_time(), self._loop)
            keeping.add_done_callback(lambda done: done.cancelled() or done.result())  # a crash gets logged
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._thread.is_alive():
            self._call(self._shut())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def monotonic(self) -> float:
        """Seconds since the simulator began."""
        return time.monotonic() - self._started_s if self._live else self._advanced_s

    def now(self) -> datetime:
        return datetime.now(UTC) if self._live else self._start + timedelta(seconds=self._advanced_s)

    def sleep(self, seconds: float) -> None:
        """Unless it is `live`, its devices need no time to follow."""
        time.sleep(seconds * self._live)

    def advance(self, seconds: float) -> None:
        """Move a simulator that is not `live`. What falls due has been published when this returns."""
        until_s = round(self._advanced_s + seconds, 6)
        while self._advanced_s < until_s:
            self._advanced_s = min(until_s, self._room_s + STEP_S)
            self._pass_time(self._advanced_s)
        if messages := self._due_messages():
            self._call(self._publish(messages))

    @property
    def frames(self) -> list[Frame]:
        """The requests that have come off the wire, whether or not they were answered."""
        with self._lock:
            return list(self._inside.frames)

    @property
    def writes(self) -> list[Frame]:
        with self._lock:
            return list(self._inside.writes)

    @property
    def changes(self) -> list[Change]:
        with self._lock:
            return list(self._inside.changes)

    @property
    def levels(self) -> dict[str, int]:
        """What each actuator truly does."""
        return dict(self._inside.levels)

    @property
    def truth(self) -> Readings:
        return self.room.truth

    @property
    def in_charge(self) -> Literal["plc", "remote"]:
        return "plc" if self.plc.in_charge else "remote"

    @property
    def faults(self) -> list[InjectedFault]:
        return list(self._inside.faults)

    def score(self) -> Kpis:
        return self.room.score()

    def peek(self, device: str, table: str, address: int) -> int:
        return self._inside.wiring.tables[device][table][address]

    def poke(self, device: str, table: str, address: int, *words: int) -> None:
        """Write as another master would, but off the record."""
        points = self._inside.wiring.names_in(device, table, address, len(words))
        with self._lock:
            self._inside.store(Frame(self.monotonic(), device, 0, table, address, len(words), words, points))

    def object_at(self, device: str, name: str) -> BacnetObject:
        """A BACnet object, with its priority `slots`."""
        return self._inside.wiring.objects[device][name]

    def disturb(self, **room: float) -> None:
        """Set part of the plant's true state, such as `air_c`."""
        with self._lock:
            self.room.disturb(**room)
            self._refresh()

    def publish(self, topic: str, payload: bytes | str, retain: bool = False) -> None:
        data = payload.encode() if isinstance(payload, str) else payload
        for broker in [*self._brokers.values()]:
            self._call(broker.publish(topic, data, retain))

    def inject(
        self, kind: str, target: str = "", value: Any = None, *, times: int | None = None
    ) -> InjectedFault:
        """Start one of `faults.KINDS`."""
        target, value = checked(self.site, self._inside.wiring.declared, kind, target, value)
        fault = InjectedFault(kind, target, value, times, self._switch)
        self._switch(fault, on=True)
        return fault

    def _switch(self, fault: InjectedFault, on: bool = False) -> None:
        with self._lock:
            faults = self._inside.faults
            if on != (fault in faults):
                (faults.append if on else faults.remove)(fault)
                self._refresh()
        if fault.kind == "down" and self._thread.is_alive():
            self._call(self._match_ports())

    def _refresh(self) -> None:
        self._inside.refresh()
        self._due_s = dict.fromkeys(self._due_s, 0.0)

    def _call(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _serving(self, at: Endpoint) -> AbstractAsyncContextManager[None]:
        here = {name: device for name, device in self.site.devices.items() if device.endpoint == at}
        if at.protocol.title == "Modbus":
            server = Server(at, {device.id: name for name, device in reversed(here.items())}, self._inside)
            return server.on_pty() if at.scheme == "rtu" else server.on_socket()
        if at.protocol.title == "BACnet":
            from simulators.devices.bacnet import BacnetServer  # only such a site loads bacpypes3

            return BacnetServer(at, here, self._inside).serving()
        if at.protocol.has_paths:
            return web_server(at.host, at.port, partial(self._answer, here))

        def current(topic: str) -> bytes | None:
            return next((self._message([name], topic) for name in here if (name, topic) in self._due_s), None)

        self._brokers[at] = SimulatedBroker(at.host, at.port, current)
        return self._brokers[at].serving()

    async def _match_ports(self, shutting: bool = False) -> None:
        names = self.site.devices if shutting else [f.target for f in self.faults if f.kind == "down"]
        down = {self.site.devices[name].endpoint for name in names}
        for at in dict.fromkeys(device.endpoint for device in self.site.devices.values()):
            if at in down and at in self._served:
                await self._served.pop(at).aclose()
            elif at not in down and at not in self._served:
                try:
                    await (held := AsyncExitStack()).enter_async_context(self._serving(at))
                except OSError as error:
                    raise Busy(f"{at} cannot be served: {error.strerror}") from None
                self._served[at] = held
        await asyncio.sleep(0)  # a socket closes at the loop's next turn

    async def _shut(self) -> None:
        await self._match_ports(shutting=True)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _keep_time(self) -> None:
        room_s, last_s = 0.0, self.monotonic()
        while True:
            await asyncio.sleep(WAKE_S)
            at_s = self.monotonic()
            room_s += min((at_s - last_s) * self._speed, MOST_MINUTES_A_WAKE * STEP_S)
            last_s = at_s
            self._pass_time(room_s)
            await self._publish(self._due_messages())

    def _pass_time(self, room_s: float) -> None:
        with self._lock:
            self._inside.watch()
            for _ in range(math.floor((room_s - self._room_s) / STEP_S)):
                self._room_s += STEP_S
                self._inside.pass_minute()

    def _due_messages(self) -> list[tuple[str, str, bytes]]:
        at_s = self.monotonic()
        due = [key for key, due_s in self._due_s.items() if due_s <= at_s]
        self._due_s |= {key: (at_s // self._period_s[key] + 1) * self._period_s[key] for key in due}
        return [(*key, payload) for key in due if (payload := self._message([key[0]], key[1])) is not None]

    def _message(self, devices: list[str], topic: str | None) -> bytes | None:
        with self._lock:
            wiring, faults, declared = self._inside.wiring, self._inside.faults, self.site.forecasts.items()
            names = [name for device in devices for name in wiring.topics.get((device, topic), ())]
            if faults.strike("silent", [*devices, *names]):
                return None
            own = [str(name) for name, each in declared if each.device in devices and each.topic == topic]
            more = forecast_parts(self.site, own, self.room, self.now()) if own else ()
            payload = wiring.payload(names, topic, more)
            faults.sampled(names)
            return payload

    def _answer(self, devices: dict[str, Device], target: str) -> Answer:
        if not (asked := [name for name, device in devices.items() if target_of(device) == target]):
            return 404, b"{}"
        with self._lock:
            if self._inside.faults.strike("exception", asked):
                return 503, b"{}"
        return None if (payload := self._message(asked, None)) is None else (200, payload)

    async def _publish(self, messages: list[tuple[str, str, bytes]]) -> None:
        for device, topic, payload in messages:
            if broker := self._brokers.get(self.site.devices[device].endpoint):
                await broker.publish(topic, payload)
        for _ in range(BROKER_TURNS * len(messages)):
            await asyncio.sleep(0)


class Busy(Refused):
    """Something else has one of the site's ports."""


def by_the_minute(site: Site) -> dict[str, str]:
    """Changes to a site file that have each topic published every minute, so a client can wait for it."""
    return {f"{key}.max_age": f"{MESSAGES_IN_MAX_AGE}min" for key, point in site.points() if point.topic}
