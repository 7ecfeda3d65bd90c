"""The kinds of value that every table of the site file shares."""

import re
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict

SECONDS_IN = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}
MINUTES_A_DAY = 1440

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


class Table(BaseModel):
    """A table of the site file: a misspelt key or a `nan` is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


def seconds(text: object) -> float:
    """Read a duration such as "15min" or "0.2s". A bare number has no unit, so it is refused."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(ms|s|min|h|d)\s*", str(text))
    if not found:
        raise ValueError(f'{text!r} is not a duration; write it with a unit, like "10s", "5min" or "1h"')
    return float(found[1]) * SECONDS_IN[found[2]]


def _minutes_of_day(text: object) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)\s*", str(text))
    if found:
        start, end = (int(found[i]) * 60 + int(found[i + 1]) for i in (1, 3))
        if start < MINUTES_A_DAY and end <= MINUTES_A_DAY and start != end:
            return start, end
    raise ValueError(f'{text!r} is not a span of local time; write it like "05:30-24:00" or "22:00-06:00"')


Seconds = Annotated[float, BeforeValidator(seconds, json_schema_input_type=str)]
Hours = Annotated[tuple[int, int], BeforeValidator(_minutes_of_day, json_schema_input_type=str)]


class Weekly(Table):
    """A span of local time on some days. One that passes midnight belongs to the day it starts on."""

    hours: Hours = (0, MINUTES_A_DAY)
    days: tuple[Day, ...] = DAYS
