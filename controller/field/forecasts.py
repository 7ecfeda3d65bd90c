"""Receiving forecasts, from brokers and from HTTP addresses, as `Controller.step` takes them."""

import reprlib
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    AwareDatetime,
    BaseModel,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from controller.field.http.fetcher import Fetcher
from controller.field.mqtt.broker import Broker
from controller.field.payloads import Unusable, follow, parse
from controller.schema import Site
from controller.schema.forecasts import Forecast
from controller.schema.quantities import QUANTITIES
from controller.schema.units import unit_named

Slots = list[tuple[datetime, datetime, float | None]]
Value = Annotated[float, Field(strict=True)] | None
BEFORE_ITS_TIME = {"start": 0.0, "middle": 0.5, "end": 1.0}  # the share of a slot
MOST_WAITING = 4  # messages for one forecast


class Entry(BaseModel):
    """One slot in evcc's format."""

    start: AwareDatetime
    end: AwareDatetime
    value: Value = Field(validation_alias=AliasChoices("value", "price"))

    @model_validator(mode="before")
    @classmethod
    def _named(cls, slot: object) -> object:
        """Newer versions of evcc send [start, end, value]."""
        if isinstance(slot, list) and len(slot) == len(cls.model_fields):
            return dict(zip(cls.model_fields, slot, strict=True))
        return slot


ENTRIES, TIMES, VALUES = TypeAdapter(list[Entry]), TypeAdapter(list[AwareDatetime]), TypeAdapter(list[Value])


def slots_in(document: Any, name: str, forecast: Forecast) -> Slots:
    """In the quantity's own unit. Whatever is doubtful raises `Unusable`."""
    *_, found = follow(document, forecast.json_path or ())
    if isinstance(found, dict):
        raise Unusable(f"it is no list, but has the keys {reprlib.repr([*found])}; give its path as `json`")
    if forecast.times is None and isinstance(found, list) and found and isinstance(found[0], int | float):
        raise Unusable("it is a list of bare values; give the path to their times as `times`")
    try:
        if forecast.times is None:
            slots = [(entry.start, entry.end, entry.value) for entry in ENTRIES.validate_python(found)]
        else:
            _check_unit(document, name, forecast)
            times = TIMES.validate_python(follow(document, forecast.times)[-1])
            slots = _spans(times, VALUES.validate_python(found), BEFORE_ITS_TIME[forecast.stamped])
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "timezone_aware":
            raise Unusable("its times have no zone; ask Open-Meteo for timeformat=unixtime") from None
        place = " ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in fault["loc"][:2])
        raise Unusable(f"{place or 'the list'}: {fault['msg'].lower()}") from None
    except OverflowError:
        raise Unusable("its times are not of this age") from None
    gain, shift = forecast.conversion
    return [(start, end, None if value is None else value * gain + shift) for start, end, value in slots]


def _spans(times: list[datetime], values: list[float | None], before: float) -> Slots:
    """A slot is as long as the step to its nearer neighbour, so a time that is left out leaves a hole."""
    if len(times) != len(values) or len(times) < 2:
        raise Unusable(f"it has {len(times)} times and {len(values)} values")
    steps = [later - earlier for earlier, later in pairwise(times)]
    lengths = map(min, [steps[0], *steps], [*steps, steps[-1]])
    each = zip(times, lengths, values, strict=True)
    return [(at - before * length, at + (1 - before) * length, value) for at, length, value in each]


def _check_unit(document: Any, name: str, forecast: Forecast) -> None:
    """Open-Meteo names the unit of hourly.temperature_2m in hourly_units.temperature_2m."""
    path = forecast.json_path or ()
    table, *keys = path.split(".") if isinstance(path, str) else path
    try:
        sent = unit_named(str(said := follow(document, [f"{table}_units", *keys])[-1]))
    except Unusable:
        return
    ours = unit_named(forecast.unit or QUANTITIES[name].unit)
    if sent.standard == ours.standard and sent != ours:
        raise Unusable(f"it is sent in {said}; give that as its `unit`")


class ForecastFeeds:
    """It opens nothing for a site without `[forecasts]`. In a scan, nothing here waits."""

    def __init__(self, site: Site, clock: Callable[[], float]) -> None:
        self._forecasts = {str(name): forecast for name, forecast in site.forecasts.items()}
        self._news = {name: deque[Slots](maxlen=MOST_WAITING) for name in self._forecasts}
        self.unusable: dict[str, str] = {}  # why a last message was of no use. Other threads change it
        self._links: dict[str, Broker | Fetcher] = {}  # by device
        with ExitStack() as opened:
            for name in dict.fromkeys(forecast.device for forecast in site.forecasts.values()):
                device, receive = site.devices[name], partial(self._receive, name)
                if topics := {f.topic for f in site.forecasts.values() if f.device == name and f.topic}:
                    self._links[name] = broker = Broker(device, topics, receive)
                    opened.callback(broker.close)
                else:
                    self._links[name] = Fetcher(device, clock, partial(receive, None))
            self.close = opened.pop_all().close

    def collect(self) -> dict[str, Slots]:
        """The next message of each, so that tomorrow's does not hide today's. Due fetches are begun."""
        for link in self._links.values():
            if isinstance(link, Fetcher):
                link.tick()
        return {name: waiting.popleft() for name, waiting in self._news.items() if waiting}

    def trouble(self, name: str) -> str | None:
        """Why nothing can arrive, if that is known."""
        forecast = self._forecasts[name]
        link = self._links[forecast.device]
        denied = isinstance(link, Broker) and forecast.topic in link.denied
        return "the broker's ACL does not let this login read its topic" if denied else link.trouble

    def _receive(self, device: str, topic: str | None, payload: bytes, retained: bool = False) -> None:
        """Slots carry their own times, so a retained message is as good as any."""
        for name, forecast in self._forecasts.items():
            if (forecast.device, forecast.topic) == (device, topic):
                try:
                    self._news[name].append(slots_in(parse(payload), name, forecast))
                    self.unusable.pop(name, None)
                except Unusable as why:
                    self.unusable[name] = str(why)

    def first_news(self, wait_s: float) -> dict[str, Slots]:
        """Wait until each forecast has had a message."""
        deadline_s, news = time.monotonic() + wait_s, self.collect()
        while len({*news, *self.unusable}) < len(self._forecasts) and time.monotonic() < deadline_s:
            time.sleep(0.05)
            news |= self.collect()
        return news
