"""The daemon's forecasts: those that arrive, those that it knew before a restart, and their alarms."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from controller.daemon.clock import Clock
from controller.decide.conditions import AlarmCondition
from controller.errors import Refused
from controller.field.forecasts import ForecastFeeds, Slots
from controller.journal import Reader, journal_path
from controller.schema import Site

STARTING_S = 60.0  # in this long, a retained message or a first fetch has come


class ForecastInbox:
    def __init__(self, site: Site, clock: Clock) -> None:
        """One serves one controller, from its first tick."""
        self._clock, self._opened_s, self._names = clock, clock.monotonic(), [*site.forecasts]
        self._recalled = _recall(site, clock.now().timestamp()) if site.forecasts else {}
        self._feeds = ForecastFeeds(site, clock.monotonic)
        self.close = self._feeds.close

    def collect(self) -> dict[str, Slots]:
        """What was recalled goes first and alone, so that a message about tomorrow does not hide today."""
        recalled, self._recalled = self._recalled, {}
        return recalled or self._feeds.collect()

    def explained(self, conditions: Mapping[str, AlarmCondition]) -> dict[str, AlarmCondition]:
        """The controller knows what it lacks. Only the feeds know why."""
        found, unusable = dict(conditions), self._feeds.unusable.copy()
        for name in self._names:
            condition = found.pop(key := f"forecast:{name}", None)
            if name in unusable:
                cause = f"The last message with the forecast of {name} is of no use: {unusable[name]}."
                found[key] = AlarmCondition("warning", f"{cause} {condition.cause}" if condition else cause)
            elif condition and self._clock.monotonic() - self._opened_s >= STARTING_S:
                trouble = self._feeds.trouble(name)
                found[key] = condition._replace(
                    cause=condition.cause + f" Its source: {trouble}." * bool(trouble)
                )
        return found


def _recall(site: Site, now_s: float) -> dict[str, Slots]:
    """Tomorrow's prices may be sent only once, and not retained."""
    recalled: dict[str, Slots] = {}
    with suppress(Refused, ValueError, OverflowError), Reader(journal_path(site)) as reader:
        for name, forecast in site.forecasts.items():
            starts, ends, values = reader.forecast(name, now_s - forecast.max_age, now_s)
            moments = ([datetime.fromtimestamp(at_s, UTC) for at_s in times] for times in (starts, ends))
            if slots := list(zip(*moments, values, strict=True)):
                recalled[name] = slots
    return recalled
