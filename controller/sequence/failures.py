"""The clauses on failures of devices, units, the policy and the computer."""

from collections.abc import Iterator

from controller.core import policy_monitor
from controller.core.rulebook import Rulebook
from controller.daemon.authority import GRACE_SCANS
from controller.daemon.unit import ATTEMPTS, CALLED_K, LONGEST_BACK_OFF, Unit
from controller.schema import Site
from controller.sequence.phrases import clause, figure, listed, other_controller
from controller.site.summary import duration
from controller.state.retained import LONGEST_GAP_S
from controller.views.clauses import Clause
from controller.views.names import cycled_part


def clauses(book: Rulebook) -> Iterator[Clause]:
    site, settings, other = book.site, book.site.site, other_controller(book.site)
    yield from _devices(site)
    yield clause(
        "A unit cannot be read",
        "The critical alarm `unseen:UNIT` is raised. Nothing that needs the unit is started, and the other "
        "units make up for it.",
        other and f"If no unit can be read for {GRACE_SCANS} scans, Airwarden hands back to {other}.",
    )
    yield clause(
        "A unit does not follow its command",
        f"After {ATTEMPTS} refused writes, or when its feedback does not follow, the critical alarm "
        "`disobeys:UNIT` is raised, and other levels and units are used. The level is tried again after "
        f"{duration(settings.decide_every)}, and then at doubling intervals of up to "
        f"{duration(LONGEST_BACK_OFF * settings.decide_every)}.",
        "A unit that does not stop keeps whatever it needs.",
    )
    for bank in book.equipment.banks:
        yield clause(
            f"A fault in {bank.name}", *_unit_fault(Unit(site, bank.units[0], lambda *_, **__: None))
        )
    if settings.policy != "rules":
        yield _policy()
    if site.forecasts:
        yield clause(
            "A forecast is missing",
            "The warning `forecast:NAME` is raised, and a policy does without it. "
            "The limits and the built-in rules use no forecast.",
        )
    yield clause(
        "The clock is not set",
        "The critical alarm `clock` is raised, and every period of the timetable applies at once."
        if site.require
        else "The warning `clock` is raised, and control goes on.",
    )
    yield clause(
        "The disk fails",
        "Control goes on, with the warning `journal` or `state`. If the saved state is missing or damaged at "
        "the next start, Airwarden writes nothing until someone runs `airwarden resume`, because a latched "
        "interlock may have been lost.",
    )
    yield clause("The computer or its network fails", *_computer(site))


def _devices(site: Site) -> Iterator[Clause]:
    on: dict[str, dict[str, dict[str, None]]] = {}
    for key, point in site.points():
        table, name = key.split(".")[:2]
        on.setdefault(point.device, {}).setdefault(table, {})[name] = None
    for device, has in on.items():
        yield clause(
            f"The device {device} does not answer",
            f"The warning `device:{device}` is raised.",
            site.devices[device].healthy and "The same follows when its `healthy` point is false.",
            "sensors" in has and f"Its values of {listed(has['sensors'])} are lost.",
            "actuators" in has and f"Airwarden cannot read {listed(has['actuators'], 'or')}.",
            "interlocks" in has
            and f"The interlock {listed(has['interlocks'])} cannot be read, so Airwarden gives up control.",
            "heartbeat" in has.get("handover", {})
            and f"The heartbeat stops, so {other_controller(site)} must take over.",
            "alarms" in has and "The alarm output cannot be written.",
        )


def _unit_fault(unit: Unit) -> Iterator[str]:
    actuator = unit.actuator
    if actuator.setpoints:
        yield (
            f"The critical alarm `failed-to-start:UNIT` is raised when the room is {figure(CALLED_K)} K past "
            f"the temperature at which it should start, and its {cycled_part(actuator)} has then not run for "
            f"{duration(unit.start_within_s)}."
        )
    elif actuator.feedback:
        yield f"Feedback that does not follow within {duration(unit.patience_s)} raises `disobeys:UNIT`."
    else:
        yield "It has no feedback point, so a fault is not seen until the room passes a limit."
    if actuator.available:
        yield "While its `available` point is false, as in Hand, it gets no write: `unavailable:UNIT`."
    if unit.relinquishes:
        yield "While a higher BACnet priority commands it, Airwarden leaves it to that: `overridden:UNIT`."


def _policy() -> Clause:
    starts = policy_monitor.MOST_STARTS * 86400 / policy_monitor.STARTS_FADE_S
    return clause(
        "The policy fails",
        "If its file is damaged, or a reading is far outside what it was trained on, the built-in rules "
        f"control, with the warning `policy`. If it causes about {starts:g} compressor starts a day, or "
        f"{duration(policy_monitor.MOST_BREACH_S)} a day outside a limit, it is suspended for "
        f"{duration(policy_monitor.FIRST_SUSPENSION_S)}, and for longer if that happens again. The built-in "
        "rules then control, with the warning `policy:benched`.",
    )


def _computer(site: Site) -> Iterator[str]:
    if heartbeat := site.handover.heartbeat:
        other = other_controller(site)
        clears = "clear `remote`, " * bool(site.handover.remote)
        clears += "relinquish Airwarden's commands, " * (other == "the building system")
        yield (
            f"The heartbeat, {heartbeat.place}, stops changing. When it has not changed for "
            f"{duration(GRACE_SCANS * site.site.tick)}, {other} must {clears}control the room and call the "
            "control room. Airwarden cannot do this, so it must be programmed there."
        )
    else:
        yield "Every output stays as it was last written."
        yield f"The room then relies on: {site.site.protected_by or 'nothing'}."
    if site.alarms.output:
        yield "The alarm output stays as it was, so it does not show this failure."
    yield "After a restart, minimum off times and latched interlocks still hold."
    if site.waits_after_outage:
        yield f"After a power cut of more than {duration(LONGEST_GAP_S)}, it waits for `airwarden resume`."
