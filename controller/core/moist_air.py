"""Psychrometrics at sea level, by the Magnus formula. Temperatures in °C, humidity in %RH."""

from controller.core import Array, Namespace

PRESSURE_PA = 101325.0


def saturation_pa(xp: Namespace, temperature: Array) -> Array:
    return 610.94 * xp.exp(17.625 * temperature / (temperature + 243.04))


def dew_point(xp: Namespace, temperature: Array, humidity: Array) -> Array:
    """Finite at 0 %RH, never above the air's temperature, and NaN if either input is."""
    share = xp.minimum(xp.maximum(humidity, 0.1), 100.0) / 100
    gamma = xp.log(share) + 17.625 * temperature / (temperature + 243.04)
    return 243.04 * gamma / (17.625 - gamma)


def humidity_ratio(xp: Namespace, temperature: Array, humidity: Array) -> Array:
    """Kilograms of water in a kilogram of dry air."""
    vapour_pa = saturation_pa(xp, temperature) * humidity / 100
    return 0.622 * vapour_pa / (PRESSURE_PA - vapour_pa)


def relative_humidity(xp: Namespace, temperature: Array, ratio: Array) -> Array:
    return 100 * ratio * PRESSURE_PA / (0.622 + ratio) / saturation_pa(xp, temperature)
