"""Which of a battery's temperatures can be its coldest cell, and which its hottest."""

from collections.abc import Sequence

from controller.schema.points import Point


def aggregates(sensor: Point | tuple[Point, ...]) -> list[str | None]:
    """For each of a sensor's values, what it is declared to be."""
    points = sensor if isinstance(sensor, tuple) else (sensor,)
    return [point.aggregate for point in points for _ in range(point.count)]


def cold_and_hot(
    sensor: Point | tuple[Point, ...], values: Sequence[float]
) -> tuple[list[float], list[float]]:
    """Two sorted lists of the known values. NaN is unknown.

    Just two values may be a maximum and a minimum that nobody declared, so neither stands in for the other.
    """
    kinds, known = aggregates(sensor), sorted(value for value in values if value == value)
    if len(kinds) != len(values) or not any(kinds):
        return ([], []) if len(kinds) == len(values) == 2 and len(known) == 1 else (known, known)
    pairs = [(value, kind) for value, kind in zip(values, kinds, strict=True) if value == value]
    return sorted(v for v, kind in pairs if kind != "max"), sorted(v for v, kind in pairs if kind != "min")
