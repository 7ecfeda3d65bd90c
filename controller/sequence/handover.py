"""The clauses on interlocks, and on who has the equipment."""

from collections.abc import Iterator

from controller.core.rulebook import Rulebook
from controller.daemon.authority import GRACE_SCANS, TRANSITIONS, WRITING, Cause, Standing
from controller.schema import Site
from controller.sequence.phrases import clause, listed, other_controller
from controller.site.summary import duration, trips_when
from controller.views.clauses import Clause
from controller.views.wording import level_name

CAUSES: dict[Cause, str] = {
    "trip": "an interlock trips",
    "clear": "every interlock is clear and reset",
    "waiting": "it is due to control but lacks readings",
    "ready": "it is due to control and has good readings",
    "granted": "the handover succeeds",
    "taken back": "the equipment is taken back from outside",
    "release due": "units must go to their release levels",
    "let go": "it has handed back",
}
STATES: dict[Standing, str] = {
    "shadow": "Airwarden only watches.",
    "standby": "Airwarden is not in control, and waits.",
    "taking over": "Airwarden takes the equipment at the levels that are running.",
    "active": "Airwarden controls the room.",
    "handing back": "Airwarden moves units to their release levels before it gives up control.",
    "restoring": "Airwarden has lost control, as after a crash, and moves units to their release levels.",
    "interlocked": "An interlock keeps Airwarden out of control.",
}


def clauses(book: Rulebook) -> Iterator[Clause]:
    site, other = book.site, other_controller(book.site)
    for name, interlock in site.interlocks.items():
        yield clause(
            f"Interlock {name}",
            f"It trips when {trips_when(interlock)}, and raises the critical alarm `interlock:{name}`.",
            f"Airwarden then {_lets_go(site)}, and writes no level to any unit.",
            f"The fire response is up to {other}." if other else "Each unit stays where it is.",
            "The trip stays latched, also through a restart, until someone runs `airwarden resume`."
            if interlock.latch
            else "The trip ends by itself when its cause does.",
            "While it cannot be read, it acts as if tripped, but does not latch.",
        )
    if not site.interlocks:
        yield clause("Interlocks", "There is none, so nothing tells Airwarden of a fire.")
    signals = {"starts the heartbeat": site.handover.heartbeat, "sets `remote`": site.handover.remote}
    takes = [text for text, point in signals.items() if point]
    yield clause(
        "Start",
        "Airwarden waits until every limit has a reading and the equipment is steady.",
        f"It then {listed(takes)}, and takes over at the levels that are running."
        if takes
        else f"It waits for at most {duration(GRACE_SCANS * site.site.tick)}, since nothing else takes over. "
        "Units whose readings are still missing then go to their fallback levels.",
    )
    releases = [
        f"{name} to "
        + (level_name(unit, unit.release) if isinstance(unit.release, int) else "where it was found")
        for name, unit in site.actuators.items()
        if unit.release is not None and not unit.writes[0].relinquishes
    ]
    yield clause(
        "Stop",
        "On a stop, and at the end of its turn in a trial, Airwarden "
        + (f"returns {listed(releases)}. It then " if releases else "")
        + f"{_lets_go(site)}.",
        other and f"From then on {other} controls the room.",
    )
    for state, changes in TRANSITIONS.items():
        yield clause(
            f'State "{state}"',
            STATES[state],
            f"Outputs {'may be' if state in WRITING else 'are not'} written.",
            *(
                f'When {", or ".join(CAUSES[c] for c in changes if changes[c] == to)}, it goes to "{to}".'
                for to in dict.fromkeys(changes.values())
            ),
            not changes and "Only a change of `mode` in the site file ends it.",
        )


def _lets_go(site: Site) -> str:
    writes = [write for unit in site.actuators.values() for write in unit.writes]
    priorities = sorted({str(site.devices[write.device].priority) for write in writes if write.relinquishes})
    steps = {
        f"relinquishes its commands at priority {listed(priorities)}": priorities,
        "clears `remote`": site.handover.remote,
        "stops the heartbeat": site.handover.heartbeat,
    }
    return listed([text for text, applies in steps.items() if applies] or ["gives up control"])
