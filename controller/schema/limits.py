"""The limits of the room."""

from typing import Annotated

from pydantic import Discriminator, Field, Tag

from controller.schema.values import Celsius, Faults, Table, one_or_list

Percent = Annotated[float, Field(ge=0, le=100)]
Ceiling = Annotated[float, Field(ge=1, le=100_000)]

PLAUSIBLE_C = {"temperature": (-40, 55), "module_temperature": (-40, 70)}  # beyond is most likely Fahrenheit
CELLS_FREEZE_C = 0.0  # charging a lithium cell below this plates it


class Limits(Table):
    """What the supervisor holds against any policy. A temperature is in °C, or text like "77F"."""

    temperature: tuple[Celsius, Celsius] | None = None
    """The room's lowest and highest."""
    humidity: tuple[Percent, Percent] | None = None
    """The room's lowest and highest, in %RH. 0 and 100 mean no limit."""
    module_temperature: (
        Annotated[
            Annotated[Celsius, Tag("{}")] | Annotated[tuple[Celsius, Celsius], Tag("[]")],
            Discriminator(one_or_list),
        ]
        | None
    ) = None
    """The lowest and highest of any battery module. With only the highest, the lowest is 0 °C."""
    dew_point_margin: float | None = Field(None, ge=0, le=20)
    """The air's dew point stays this many kelvin under the coldest module."""
    co2: float | None = Field(None, gt=450, le=100_000)
    """The highest, in ppm."""
    pm25: Ceiling | None = None
    """The highest, in µg/m³."""
    pm10: Ceiling | None = None
    """The highest, in µg/m³."""
    smoke: Ceiling = 500
    """Indoor PM2.5 above this, in µg/m³, is taken for smoke: no air is moved harder, and a PLC takes over."""
    temperature_accuracy: float = Field(0.5, ge=0.01, le=5)
    """Of the sensors, in kelvin. The supervisor acts this far inside a limit."""
    humidity_accuracy: float = Field(2.0, ge=0.1, le=15)
    """Likewise, in %RH."""

    def faults(self) -> Faults:
        module = self.module_band or ()
        bands = {"temperature": self.temperature, "humidity": self.humidity, "module_temperature": module}
        for key, (low, high) in PLAUSIBLE_C.items():
            if not all(low <= value <= high for value in bands[key] or ()):
                yield key, f'it must be from {low} to {high} °C; write Fahrenheit like "77F"'
        for key, band in bands.items():
            if band and band[0] >= band[1]:
                yield key, "write it as [lowest, highest]"
        if self.humidity and self.humidity[1] <= 1:
            yield "humidity", "it is in per cent, like [40, 60]"
        if module and self.temperature and module[1] <= self.temperature[0]:
            yield "module_temperature", "it is below the room's lowest, so the two would always fight"
        if module and self.temperature and module[0] >= self.temperature[1]:
            yield "module_temperature", "its lowest is above the room's highest, so the two would fight"

    @property
    def module_band(self) -> tuple[float, float] | None:
        given = self.module_temperature
        return given if given is None or isinstance(given, tuple) else (CELLS_FREEZE_C, given)
