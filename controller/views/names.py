"""How points are named to people."""

from typing import NamedTuple


class Label(NamedTuple):
    title: str
    unit: str


LABELS = {
    "room_temperature": Label("Room temperature", "°C"),
    "room_humidity": Label("Room humidity", "%RH"),
    "module_temperatures": Label("Module temperatures", "°C"),
    "outdoor_temperature": Label("Outdoor temperature", "°C"),
    "outdoor_humidity": Label("Outdoor humidity", "%RH"),
    "state_of_charge": Label("State of charge", "%"),
    "battery_power": Label("Battery power", "kW"),
    "hvac_power": Label("Metered power", "kW"),
    "solar": Label("Sunshine", "W/m²"),
    "pm25": Label("PM2.5", "µg/m³"),
    "pm10": Label("PM10", "µg/m³"),
    "co2": Label("CO2", "ppm"),
    "outdoor_pm25": Label("Outdoor PM2.5", "µg/m³"),
    "outdoor_pm10": Label("Outdoor PM10", "µg/m³"),
}


def label(sensor: str) -> Label:
    return LABELS.get(sensor, Label(sensor, ""))


def quantity_title(quantity: str) -> str:
    return "Dew-point margin" if "dew point" in quantity else quantity[:1].upper() + quantity[1:]
