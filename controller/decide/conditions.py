"""Alarm conditions: what deserves an alarm on one tick."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Severity = Literal["warning", "critical"]


class AlarmCondition(NamedTuple):
    severity: Severity
    cause: str


def graded(severity: Severity, causes: Mapping[str, str | None]) -> dict[str, AlarmCondition]:
    """A condition for each alarm key that has a cause."""
    return {key: AlarmCondition(severity, cause) for key, cause in causes.items() if cause}
