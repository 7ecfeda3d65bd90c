"""The `[forecasts]` and `[[tariff]]` tables: what is known of the hours ahead."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from controller.schema.protocols.mqtt import JsonPath, topic_faults
from controller.schema.units import unit_named
from controller.schema.values import Faults, Name, Number, Seconds, Table, Weekly

Forecastable = Literal[
    "price",
    "battery_power",
    "outdoor_temperature",
    "outdoor_humidity",
    "solar",
    "outdoor_pm25",
    "outdoor_pm10",
]
FORECASTS: tuple[str, ...] = get_args(Forecastable)
MONTHS = tuple(range(1, 13))


class Forecast(Table):
    """Where one forecast comes from: a list of `{start, end, value}` slots, or lists of times and values."""

    device: Name
    """One of `[devices]`: a broker, or an HTTP address."""
    topic: str | None = Field(None, max_length=1000)
    """On a broker: one topic, without wildcards. A retained message is taken."""
    json_path: JsonPath | None = Field(None, alias="json", min_length=1, max_length=200)
    """The path to the list in the message, like "hourly.temperature_2m". Unless given, the whole message."""
    times: JsonPath | None = Field(None, min_length=1, max_length=200)
    """For a list of bare values: the path to their times, like "hourly.time"."""
    stamped: Literal["start", "middle", "end"] = "start"
    """With `times`: where in its slot each time lies. A reading at that very moment is "middle"."""
    scale: Number = 1
    """The value is the number × `scale` + `offset`, in `unit`. For a price by the MWh it is 0.001."""
    offset: Number = 0
    """Added after scaling, such as a grid fee."""
    unit: Name | None = None
    """As for a sensor. A price has none: it is for one kWh."""
    max_age: Seconds = Field(172_800.0, gt=0)
    """It is late when no new one has come for this long."""

    def faults(self) -> Faults:
        yield from topic_faults(self.topic)
        if self.times is None and "stamped" in self.model_fields_set:
            yield "stamped", "it needs `times`; a slot has its own start and end"
        if self.times is not None and self.json_path is None:
            yield "json", "`times` needs it, for the list of values"
        if abs(self.scale) < 1e-20:
            yield "scale", "it cannot be 0"

    @property
    def conversion(self) -> tuple[float, float]:
        """Gain and shift from a number in a message."""
        unit = unit_named(self.unit)
        return self.scale * unit.gain, self.offset * unit.gain + unit.shift


class Rate(Weekly):
    """The price of a kWh during some hours. A later rate replaces an earlier one where they overlap."""

    price: float = Field(ge=-1e9, le=1e9)
    """In any currency, and it may be negative. The rates must cover the year, so begin with one that has
    only a price."""
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(MONTHS, min_length=1)
    """The months in which it holds, from 1 for January."""
