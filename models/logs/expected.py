"""What a site's daemon expected of each moment, from the forecasts in its journals."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from controller.core import Array
from controller.journal import Reader
from controller.schema import Site
from simulators.forecasts import UNRECORDED, Forecasts

LEAD_HOURS = 6  # the daemon does without a forecast that reaches less far
LONGEST_PAUSE_S = 3600.0  # a journal speaks for this long after each of its rows


def expected_at(site: Site, journals: Mapping[Path, Array], time_s: Array) -> Forecasts:
    """The value for each of these times, as it was known `LEAD_HOURS` before.

    `journals` has the times of each one's rows. Where there is no journal, the value is `UNRECORDED`.
    """
    found = {name: np.full(len(time_s), UNRECORDED) for name in site.forecasts if journals}
    for path, rows_s in journals.items() if found else ():
        kept = _age_s(rows_s, time_s) <= LONGEST_PAUSE_S
        with Reader(path) as reader:
            for name, values in found.items():
                its = _expected(reader, name, site.forecasts[name].max_age, time_s[kept])
                values[kept] = np.where(np.isnan(its) & np.isfinite(values[kept]), values[kept], its)
    return {str(name): values for name, values in found.items()}


def expected_notes(expected: Forecasts) -> Iterator[str]:
    for name, values in expected.items():
        if len(kept := values[values != UNRECORDED]):
            share = np.isfinite(kept).mean()
            yield f"in the journal, {name} was forecast {LEAD_HOURS} hours ahead {share:.0%} of the time"


def _expected(reader: Reader, name: str, max_age_s: float, time_s: Array) -> Array:
    values, asked_s, came_s = np.full(len(time_s), np.nan), time_s - 3600 * LEAD_HOURS, []
    for at, slots in reader.forecasts(name):
        first, end = np.searchsorted(time_s, [max(slots.start[0], at + 3600 * LEAD_HOURS), slots.end[-1]])
        values[first:end] = slots.at(time_s[first:end])
        came_s.append(at)
    # A message that says nothing new is not journalled, so only the alarm tells that a forecast was late.
    old = _age_s(np.sort(came_s), asked_s) > max_age_s
    for alarm in reader.alarms():
        if alarm.key == f"forecast:{name}":
            ends_s = alarm.start.timestamp(), alarm.end.timestamp() if alarm.end else np.inf
            during = slice(*np.searchsorted(asked_s, ends_s))
            values[during][old[during]] = np.nan
    return values


def _age_s(events_s: Array, time_s: Array) -> Array:
    """Of the last event at each time; infinite before the first."""
    return time_s - np.append(-np.inf, events_s)[np.searchsorted(events_s, time_s, "right")]
