"""Checks of `[forecasts]` and `[[tariff]]`."""

from calendar import month_name

import numpy as np

from controller.core.tariff import Tariff
from controller.schema import Site
from controller.schema.quantities import QUANTITIES
from controller.schema.units import UNITS, unit_named
from controller.schema.values import Faults, no_such
from controller.site.checks.equipment import day_and_time


def forecast_faults(site: Site) -> Faults:
    for name, forecast in site.forecasts.items():
        key, standard, device = f"forecasts.{name}", QUANTITIES[name].unit, site.devices.get(forecast.device)
        if device is None:
            yield f"{key}.device", no_such("device", forecast.device, site.devices)
        elif device.protocol.polled:
            yield f"{key}.device", f"it is {device.protocol.device_is}; name a broker or an HTTP address"
        elif device.protocol.has_paths == bool(forecast.topic):
            has = "has no topics" if forecast.topic else "needs it"
            yield f"{key}.topic", f"{forecast.device} is {device.protocol.device_is}, which {has}"
        if forecast.unit and unit_named(forecast.unit).standard != standard:
            choices = ", ".join(unit for unit, known in UNITS.items() if known.standard == standard)
            yield f"{key}.unit", f"the choices are {choices}" if choices else "leave it out, and use `scale`"
    rates = Tariff(site).rates
    if (open_times := np.isnan(rates)).any():
        month, minute = divmod(int(open_times.argmax()), rates.shape[1])
        season = f" in {month_name[month + 1]}" * bool((open_times != open_times[0]).any())
        yield "tariff", f"no rate covers {day_and_time(minute)}{season}; begin with one that has only a price"
    elif not rates.any():
        yield "tariff", "every price is 0, so there would be nothing to save"
