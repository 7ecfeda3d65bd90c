"""The kinds of value that every table of the site file shares."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from controller.schema.units import unit_named

SECONDS_IN = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}
MINUTES_A_DAY = 1440
LONGEST_S = 100 * 365 * 86400
LONGEST_NAME = 100

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)

NO_SUCH_KEY = "there is no such key here"

Faults = Iterator[tuple[str, str]]  # each key that is wrong, and why


class ConfigError(ValueError):
    """What is wrong with one key of the table that is being checked."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def forbid(given: set[str], keys: tuple[str, ...], cause: str) -> Faults:
    return ((key, f"it {cause}") for key in sorted(given.intersection(keys)))


def nearest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about a word that is not among the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(str(word)[:LONGEST_NAME].lower(), by_lower, 1):
        return f"did you mean {by_lower[close[0]]}?"
    listed = list(by_lower.values())
    return (
        f"the choices are {', '.join(listed[:24])}{' …' * (len(listed) > 24)}" if listed else "there are none"
    )


def no_such(kind: str, name: object, choices: Iterable[str]) -> str:
    return f"no {kind} is named {name!r}; {nearest(name, choices)}"


class Table(BaseModel):
    """A table of the site file: a misspelt key or a `nan` is an error, and no error repeats a secret."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )
    WITHOUT: ClassVar[tuple[str, ...]] = ()  # inherited keys that mean nothing here

    @classmethod
    @cache
    def keys_taken(cls) -> dict[str, Any]:
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        return {key: field.annotation for key, field in fields.items() if key not in cls.WITHOUT}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        taken = cls.keys_taken()
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in taken:
                raise ConfigError(key, f"{NO_SUCH_KEY}; {nearest(key, taken)}")
            # Python would take true for 1.
            if key != "values" and _has_truth(value) and bool not in (taken[key], *get_args(taken[key])):
                raise ConfigError(key, "it cannot be true or false")
        return given

    def faults(self) -> Faults:
        """What is wrong between its keys. Only the first is taken, so a check may rely on those before it."""
        yield from ()

    @model_validator(mode="after")
    def _without_fault(self) -> Self:
        if fault := next(self.faults(), None):
            raise ConfigError(*fault)
        return self


def _has_truth(value: object) -> bool:
    return isinstance(value, bool) or (isinstance(value, list) and any(type(v) is bool for v in value))


def one_or_list(given: object) -> str:
    """The tag of a union's member, so that an error is about the form that was meant."""
    return "[]" if isinstance(given, list | tuple) else "{}"


def seconds(text: object) -> float:
    """Read a duration such as "15min" or "0.2s". A bare number has no unit, so it is refused."""
    found = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|s|min|h|d)", str(text).strip())
    if not found:
        raise ValueError(f'{text!r} is not a duration; write it with a unit, like "10s", "5min" or "1h"')
    if (span_s := float(found[1]) * SECONDS_IN[found[2]]) > LONGEST_S:
        raise ValueError("a duration may be at most 100 years")
    return span_s


def _minutes_of_day(text: object) -> tuple[int, int]:
    found = re.fullmatch(r"(\d\d?):([0-5]\d) *[-–] *(\d\d?):([0-5]\d)", str(text).strip())
    if found:
        start, end = (int(found[i]) * 60 + int(found[i + 1]) for i in (1, 3))
        if start < MINUTES_A_DAY and end <= MINUTES_A_DAY and start != end:
            return start, end
    raise ValueError(f'{text!r} is not a span of local time; write it like "05:30-24:00" or "22:00-06:00"')


def _holiday(given: object) -> str:
    text = str(given).strip()
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"([0-9]{4}-)?[0-9]{2}-[0-9]{2}", text):
            date.fromisoformat(f"2000-{text}"[-10:])
            return text
    raise ValueError(f'{text[:30]!r} is not a date; write it like 2027-04-05, or "12-25" for each year')


def _celsius(given: object) -> object:
    found = re.fullmatch(r"([-+]?[\d.]+)(\D+)", given.strip()) if isinstance(given, str) else None
    if not found or (unit := unit_named(found[2])).standard != "°C":
        return given
    return round(unit.of(float(found[1])), 2)  # as it will be shown


def _name(text: str) -> str:
    plain = re.sub("[\u200c\u200d]", "", text).isprintable()  # some scripts need their joiners
    if not (0 < len(text) <= LONGEST_NAME and plain and text == text.strip()):
        raise ValueError(f"a name is 1 to {LONGEST_NAME} printable characters, with no space at either end")
    if "://" in text:
        raise ValueError("a name goes here, not a URL")
    return text


def _path(path: Path) -> Path:
    if not str(path).isprintable():
        raise ValueError("a path cannot hold control characters")
    return path


Seconds = Annotated[float, BeforeValidator(seconds, json_schema_input_type=str)]
Hours = Annotated[tuple[int, int], BeforeValidator(_minutes_of_day, json_schema_input_type=str)]
Holiday = Annotated[str, BeforeValidator(_holiday)]
Celsius = Annotated[float, BeforeValidator(_celsius, json_schema_input_type=float | str)]
Name = Annotated[str, AfterValidator(_name)]
FilePath = Annotated[Path, AfterValidator(_path)]
Number = Annotated[float, Field(gt=-1e20, lt=1e20)]


class Weekly(Table):
    """A span of local time on some days. One that passes midnight belongs to the day it starts on."""

    hours: Hours = (0, MINUTES_A_DAY)
    """Local time, like "05:30-24:00". A span that passes midnight belongs to the day that it starts on."""
    days: tuple[Day, ...] = Field(DAYS, min_length=1)
    """The days on which it holds."""
