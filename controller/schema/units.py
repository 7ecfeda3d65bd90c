"""Units, and how people spell them."""

import re
from typing import NamedTuple


class Conversion(NamedTuple):
    """A reading times `gain`, plus `shift`, is in the `standard` unit."""

    standard: str
    gain: float = 1.0
    shift: float = 0.0

    def of(self, reading: float) -> float:
        return reading * self.gain + self.shift


UNITS = {
    "°C": Conversion("°C"),
    "°F": Conversion("°C", 5 / 9, -160 / 9),
    "K": Conversion("°C", 1, -273.15),
    "%": Conversion("%"),
    "fraction": Conversion("%", 100),
    "kW": Conversion("kW"),
    "W": Conversion("kW", 0.001),
    "MW": Conversion("kW", 1000),
    "µg/m³": Conversion("µg/m³"),
    "mg/m³": Conversion("µg/m³", 1000),
    "ppm": Conversion("ppm"),
}
_SPELLINGS = {
    "°C": ("c", "°c", "ºc", "℃", "degc", "deg.c", "degreesc", "celsius"),
    "°F": ("f", "°f", "ºf", "℉", "degf", "deg.f", "degreesf", "fahrenheit"),
    "K": ("k", "kelvin"),
    "%": ("%rh", "%r.h.", "rh", "percent"),
    "kW": ("kw",),
    "W": ("w",),
    "µg/m³": ("ug/m3", "microg/m3", "ug/m³", "µg/m3", "μg/m3", "μg/m³"),
    "mg/m³": ("mg/m3",),
    "ppm": ("ppm",),
}
_SPELT = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}

_SYMBOLS = {  # applied in this order
    r"(?<=[a-z]{2})(?<!deg|Deg)(?=(Deg)?F\b|(?<=emp)K\b|[kKM]Wh?\b|(?<!k)Wh?\b)": " ",
    r"(?i)(deg(rees?)?[\W_]*|[º˚?*'\ufffd])([cf])(elsius|ahrenheit)?(?![a-z])": r"°\3",
    r"(?i)(?<![a-z])(?:(k)ilo|(m)ega)?watts?": r"\1\2W",
    r"(?i)(?<=w)[- ·_]?(hours?|hrs?|h)\b": "h",
}


def in_symbols(text: str) -> str:
    """With units as in "ZoneDegF", "degrees-fahrenheit" and "kilowatt-hours" set apart and shortened."""
    for spelling, symbol in _SYMBOLS.items():
        text = re.sub(spelling, symbol, text)
    return text


def unit_named(text: str | None) -> Conversion:
    """A unit that is not in the table is only a label, and converts nothing."""
    name = (text or "").strip()
    return UNITS.get(_SPELT.get(name.lower().replace(" ", ""), name), Conversion(name))
