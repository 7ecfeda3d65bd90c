"""A clause for each sensor: what happens when it is lost, and what happens when it is wrong."""

import math
from collections.abc import Iterator

import numpy as np

from controller.core import movement
from controller.core import reading_checks as checks
from controller.core.features import features
from controller.core.probes import APART, ENDS_APART_K, MODULE_APART_K, compare_probes
from controller.core.rulebook import Rulebook
from controller.core.snapshot import Readings, Snapshot
from controller.field.quality import full_scale
from controller.field.sources import Source, sources_of
from controller.policies.proposer import Proposer
from controller.schema import Site
from controller.schema.extremes import aggregates
from controller.schema.points import Threshold
from controller.schema.quantities import SENSORS
from controller.sequence.phrases import clause, figure, listed, with_role
from controller.site.summary import duration
from controller.views.clauses import Clause
from controller.views.wording import level_name

MODULES = "module_temperatures"
AIR_IS_JUDGED_FOR = {
    "outdoor_temperature": "temperature or humidity, and the economiser stops",
    "outdoor_humidity": "humidity",
    "outdoor_pm25": "dust",
    "outdoor_pm10": "coarse dust",
}


def clauses(book: Rulebook, proposer: Proposer) -> Iterator[Clause]:
    yield clause(
        "Every sensor",
        "A sensor that stops answering is lost when its last good value is too old. It is lost at once if it "
        "gives an impossible value or reports a fault. A lost sensor raises the warning `point:NAME`, or "
        "`device:NAME` if its whole device is silent. It is used again as soon as it gives a good value. "
        "A fallback level replaces the proposal and any hold. The timers and the other limits still apply.",
        "A sensor that freezes or drifts still gives possible values, so it is not lost. The clauses below "
        "say whether that is detected. A point with `flat_for` also gets a warning when it freezes.",
    )
    sources: dict[str, list[Source]] = {}
    for source in sources_of(book.site, writable=True):
        if source.role == "sensor":
            sources.setdefault(source.name, []).append(source)
    dependents: dict[str, list[str]] = {}
    for name, sentence in _dependents(book.site):
        dependents.setdefault(name, []).append(sentence)
    for name, its in sources.items():
        ages = listed(map(duration, sorted({source.max_age_s for source in its})), "or")
        response = [*(_when_lost(book, proposer, name) if name in SENSORS else ()), *dependents.get(name, ())]
        detected = [*_when_wrong(book, name, its)]
        yield clause(
            name,
            f"Its last good value is used for {ages}.",
            *_probes(book.site, name),
            *response or ["If it is lost, control goes on unchanged."],
            *detected,
            response and f"{'Other wrong' if detected else 'Wrong'} values are not detected, and are used.",
        )


def _dependents(site: Site) -> Iterator[tuple[str, str]]:
    """A sensor's name, and what else is lost with it."""
    for key, point in site.points():
        if isinstance(point.volts, str):
            power = key.removeprefix("sensors.")
            yield point.volts, f"If it is lost, so is {power}, which is worked out from it."
    for name, its in site.interlocks.items():
        if isinstance(its, Threshold):
            yield (
                its.sensor,
                f"Without it, the interlock {name} cannot be read, so Airwarden gives up control.",
            )


def _probes(site: Site, name: str) -> Iterator[str]:
    if (count := site.probes(name)) < 2 or name not in SENSORS:
        return
    if name != MODULES:
        used = "the median" if count > 2 else "the one that is nearer to a limit"
        yield f"Of its {count} probes, control uses {used}. It is lost only when all of them are."
        if name == "pm25":
            yield "One probe is enough to show smoke."
    elif any(aggregates(site.sensors[name])):
        yield (
            f"It has {count} values. The hottest module is lost when every maximum is, and the coldest when "
            "every minimum is. One does not stand in for the other."
        )
    elif count == 2:
        yield "Its 2 values may be a maximum and a minimum, so it is lost when either is."
    else:
        yield f"It has {count} values, and is lost only when all of them are."


def _when_lost(book: Rulebook, proposer: Proposer, name: str) -> Iterator[str]:
    site, table = book.site, book.limits
    readings = _readings_without(site, name)
    blind = np.isnan(table.excess(np, readings))
    rows = [row for row, lost in zip(table.rows, blind, strict=True) if lost]
    if rows:
        quantities = dict.fromkeys(row.quantity for row in rows if row.name != "coldest module")
        alarms = listed(f"`blind:{quantity}`" for quantity in quantities)
        yield f"If it is lost, a critical alarm is raised ({alarms})."
        fall_back = [
            "each unit of " * bool(bank.units[1:])
            + f"{bank.name} to {level_name(bank.actuator, bank.actuator.fallback)}"
            for bank, serves in zip(book.equipment.banks, blind @ table.serves, strict=True)
            if serves
        ]
        if fall_back:
            yield f"These units go to their fallback levels: {listed(fall_back)}."
        yield from _while_blind(book, readings)
    if name == "pm25":
        yield "Without it, smoke is not detected, and no equipment is started against dust."
    if name in AIR_IS_JUDGED_FOR and book.effects.ventilates:
        yield f"If it is lost, outdoor air counts as neither help nor harm for {AIR_IS_JUDGED_FOR[name]}."
    if name == "battery_power" and book.checks.probes:
        yield "If it is lost, the air and the modules must differ by more before either is suspect."
    if proposer.policy:
        offered = features(np, book, book.first_memory(), Snapshot(readings, 0.0, 0, 1, book.fallback))
        if any(math.isnan(offered[feature]) for feature in proposer.policy.card.features):
            yield "The policy needs it, so without it the built-in rules control, with the warning `policy`."


def _readings_without(site: Site, name: str) -> Readings:
    return compare_probes({other: 20.0 for other in SENSORS if other != name}, site).readings


def _while_blind(book: Rulebook, given: Readings) -> Iterator[str]:
    snapshot = Snapshot(given, 0.0, 0, 1, book.fallback)
    used = checks.conclude(np, book.checks, checks.first_checks(), snapshot).readings
    if math.isnan(given.room_temperature) and not math.isnan(used.room_temperature):
        yield f"The limits go on, and take the air to be {figure(movement.USUAL_GAP_K)} K under the modules."
    blind = np.isnan(book.limits.excess(np, used))
    barred = {
        row.against for row, lost in zip(book.limits.rows, blind, strict=True) if lost and row.blind_demand
    }
    if "steam_kw" in barred and (humidifiers := with_role(book, "humidifier")):
        yield f"Nothing may add moisture, so {listed(humidifiers)} may not run."
    if "heating_kw" in barred and book.site.limits.temperature and with_role(book, "heating"):
        floor_c = book.site.limits.temperature[0] - book.checks.above_frost_k
        yield f"The room is then heated only to keep it above {figure(floor_c)} °C."
        if "outdoor_temperature" in book.site.sensors:
            yield f"It is not heated at all while it is above {checks.NO_FROST_OUTDOORS_C:g} °C outdoors."


def _when_wrong(book: Rulebook, name: str, sources: list[Source]) -> Iterator[str]:
    site, alarm = book.site, f"`suspect:{name}`"
    if name == MODULES and site.probes(name) > 1:
        ends = site.probes(name) == 2 or any(aggregates(site.sensors[name]))
        apart_k, usual = (ENDS_APART_K, "others") if ends else (MODULE_APART_K, "median")
        yield (
            f"A module that is more than {figure(apart_k)} K from the {usual} raises {alarm}. A high "
            "reading is still acted on. A single low one is left out, unless it is the only minimum."
        )
    elif name in SENSORS and site.probes(name) > 1:
        amount, share = APART[SENSORS[name].unit]
        unit = SENSORS[name].shown_unit.replace("°C", "K")
        relative = f", and by more than {100 * share:g} % of the reading," * bool(share)
        yield f"A probe that differs by more than {amount:g} {unit}{relative} raises the warning {alarm}."
    if name == "room_temperature" and book.checks.probes:
        yield (
            f"It is checked against the modules' heat balance. If the two cannot both be right, {alarm} "
            f"is raised. If they are far apart, control takes the air to be {figure(movement.USUAL_GAP_K)} K "
            "under the modules, or goes halfway when it cannot tell which is wrong."
        )
        yield f"If it stays still while the modules move and nothing cools, it counts as lost, with {alarm}."
    elif name == "room_temperature" and book.effects.outputs.heating_kw.any():
        yield (
            f"If it does not move in {duration(movement.STILL_S[movement.FREE_AIR])} of heating, it counts "
            f"as lost, and the critical alarm {alarm} is raised."
        )
    if name == MODULES and "room_temperature" in site.sensors:
        yield f"If all of them jump or freeze and the air does not, {alarm} is raised, and the air is used."
    if name == "room_humidity" and site.limits.humidity:
        yield from _humidity_checks(book, alarm)
    for seconds in sorted({source.point.flat_for for source in sources if source.point.flat_for}):
        yield f"A value that is unchanged for {duration(seconds)} raises `flat:{name}`, and is still used."
    for top in sorted({top for source in sources if (top := full_scale(source)) is not None}):
        yield f"A value of {top:g} or more raises `full-scale:{name}`, and is still used."


def _humidity_checks(book: Rulebook, alarm: str) -> Iterator[str]:
    _, humidifies, dries, _ = book.checks.movement.remedies.T
    outside_s, signs = movement.STILL_S[movement.HUMIDITY] / 2, []  # time outside the limits counts double
    where, damp = "outside its limits", book.checks.movement.too_damp
    if dries.any() and damp < 100:
        where = "under its lower limit or " * bool(humidifies.any()) + f"above {figure(damp)} %RH"
    if treated := ["humidifying"] * bool(humidifies.any()) + ["drying"] * bool(dries.any() and damp < 100):
        signs.append(f"stays still {where} after {duration(outside_s)} of {listed(treated, 'or')}")
    if book.checks.movement.driest and book.checks.movement.needed:
        signs.append(
            f"drops at once by more than {movement.JUMP[movement.HUMIDITY]:g} %RH to under its limit"
        )
    if signs:
        yield f"If it {', or '.join(signs)}, it counts as lost, and the critical alarm {alarm} is raised."
