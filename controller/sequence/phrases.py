"""The phrases that the clauses are built from."""

from collections.abc import Iterable

from controller.core.rulebook import Rulebook
from controller.schema import Site
from controller.views.clauses import Clause


def clause(subject: str, *sentences: object) -> Clause:
    """Whatever is not a sentence is left out, so that `condition and "…"` may stand for one."""
    return Clause(subject, " ".join(each for each in sentences if each and isinstance(each, str)))


def listed(items: Iterable[str], joint: str = "and") -> str:
    *first, last = [*items] or ["nothing"]
    return f"{', '.join(first)} {joint} {last}" if first else last


def figure(value: float) -> str:
    return f"{round(float(value), 2) + 0:g}"


def with_role(book: Rulebook, *roles: str) -> list[str]:
    return [bank.name for bank in book.equipment.banks if bank.actuator.role in roles]


def other_controller(site: Site) -> str | None:
    """Who controls the room when Airwarden lets go, if anyone does."""
    commanded = any(write.relinquishes for unit in site.actuators.values() for write in unit.writes)
    return site.other_controller if commanded or site.handover.has_plc else None
