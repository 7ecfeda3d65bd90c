"""The alarm conditions of one tick: interlocks, smoke, suspect readings, the policy, and limits."""

from collections.abc import Iterator

import numpy as np

from controller.core.movement import FREE_AIR, HUMIDITY, USUAL_GAP_K
from controller.core.remedies import FULL
from controller.decide import wording
from controller.decide.conditions import AlarmCondition, graded
from controller.decide.wording import Trace
from controller.figures import span
from controller.schema.quantities import SENSORS

MOST_SPREAD_K = 8.0  # from the coldest module to the hottest
MODULES = "module_temperatures"
ADVICE = "Check the sensor and the equipment, then run `airwarden resume`."

Found = Iterator[tuple[str, AlarmCondition]]


def conditions(trace: Trace) -> dict[str, AlarmCondition]:
    found = graded("critical", {**trace.interlocks, "smoke": wording.smoke(trace)})
    for name, condition in (*_probes_apart(trace), *_against_each_other(trace), *_without_effect(trace)):
        if earlier := found.get(key := f"suspect:{name}"):
            severity = min(earlier.severity, condition.severity)  # "critical" sorts first
            condition = AlarmCondition(severity, f"{earlier.cause} {condition.cause}")
        found[key] = condition
    found |= graded("critical", {f"blind:{name}": text for name, text in wording.blind(trace).items()})
    policy = {"policy": trace.policy_trouble, "policy:drift": trace.drift}
    found |= graded("warning", policy | {"policy:benched": wording.suspended(trace)})
    found |= dict(_frozen_cell(trace)) | dict(_breaches(trace)) | dict(_spread(trace))
    required = trace.selection.shortfalls.get("require")
    if required is not None and required[trace.selection.mode] > 0 and trace.snapshot.usable is not None:
        cause = "The equipment that is available cannot give what is required."
        found["require"] = AlarmCondition("critical", cause)
    return found


def _probes_apart(trace: Trace) -> Found:
    for name, places in trace.probes.apart.items():
        values, unit = trace.probes.given[name], SENSORS[name].shown_unit
        if name != MODULES and places:
            listed = _listed(places, values, unit, "probe")
            used = getattr(trace.snapshot.readings, name)
            cause = f"The probes of {name} disagree: {listed}. The value taken is {used:g} {unit}."
            yield name, AlarmCondition("warning", cause)
        elif places:
            mean = trace.snapshot.readings.mean_module
            hot = sorted((at for at in places if values[at] > mean), key=values.__getitem__, reverse=True)
            for kind, apart in (("hot", hot), ("cold", [at for at in places if values[at] < mean])):
                if apart:
                    cause = (
                        f"In {name}, {_listed(apart, values, unit, 'module')}. "
                        f"The others read about {mean:.1f} °C: {kind} module or faulty probe."
                    )
                    yield name, AlarmCondition("critical" if kind == "hot" else "warning", cause)


def _listed(places: list[int], values: list[float], unit: str, kind: str) -> str:
    more = f", and {len(places) - 3} more are as far out" * (len(places) > 3)
    return ", ".join(f"{kind} {at + 1} reads {values[at]:g} {unit}" for at in places[:3]) + more


def _against_each_other(trace: Trace) -> Found:
    checked, given = trace.memory.checked, trace.snapshot.readings
    if not trace.memory.checks.disagree or np.isnan(given.mean_module - given.room_temperature):
        return
    by_load = "Going by battery_power, they" if given.battery_power == given.battery_power else "They"
    facts = (
        f"The sensor room_temperature reads {given.room_temperature:.1f} °C and {MODULES} read "
        f"{given.mean_module:.1f} °C. {by_load} have not fitted each other."
    )
    replaced = trace.memory.checks.replaced
    name, goes = "room_temperature" if checked.air_suspect else MODULES, trace.verb("goes", "go")
    if not checked.air_suspect:
        outcome = f"The air reading is the more likely, so control {goes} by it."
    elif not replaced:
        outcome = f"Control {trace.verb('still goes', 'still go')} by the air."
    elif checked.modules_suspect:
        outcome = f"Either may be wrong, so control {goes} halfway between them."
    else:
        outcome = f"Control {trace.verb('takes', 'take')} the air to be {USUAL_GAP_K:g} K under the modules."
    advice = "Check the sensors. If they are right, run `airwarden resume` to learn the room again."
    yield name, AlarmCondition("critical" if replaced else "warning", f"{facts} {outcome} {advice}")


def _without_effect(trace: Trace) -> Found:
    movement, checked, given = trace.memory.checks.movement, trace.memory.checked, trace.snapshot.readings
    if checked.air_unmoved and given.room_temperature == given.room_temperature:
        during = "the modules moved" if given.mean_module == given.mean_module else "the room was heated"
        cause = (
            f"The sensor room_temperature reads {given.room_temperature:.1f} °C. It has not followed "
            f"while {during} for {span(movement.still_s[FREE_AIR])}, so it is not used until it moves. "
            f"{ADVICE}"
        )
        yield "room_temperature", AlarmCondition("critical", cause)
    if (checked.humidity_unmoved or checked.humidity_dropped) and given.room_humidity == given.room_humidity:
        remedy = (
            "drying" if movement.highest[HUMIDITY] > trace.book.checks.movement.dampest else "humidifying"
        )
        is_ = trace.verb("is", "be")
        cause = (
            f"fell to {given.room_humidity:.0f} %RH faster than a room can dry, so it calls for no steam"
            if checked.humidity_dropped
            else f"stays at {given.room_humidity:.0f} %RH, so {remedy} has no effect and {is_} left off"
        )
        yield "room_humidity", AlarmCondition("critical", f"The sensor room_humidity {cause}. {ADVICE}")


def _spread(trace: Trace) -> Found:
    given = trace.snapshot.readings
    spread_k = given.hottest_module - given.coldest_module
    if spread_k > MOST_SPREAD_K and not trace.probes.apart.get(MODULES):
        cause = (
            f"The modules' spread is {spread_k:.1f} K, from {given.coldest_module:g} to "
            f"{given.hottest_module:g} °C. More than {MOST_SPREAD_K:g} K ages them unevenly. "
            "Check the airflow through the racks."
        )
        yield "module-spread", AlarmCondition("warning", cause)


def _breaches(trace: Trace) -> Found:
    table, state = trace.book.limits, trace.memory.limits
    for index in state.outside.nonzero()[0].tolist():
        row, text = table.rows[index], wording.reading(trace, index)
        if table.module_ceiling[index] and not trace.snapshot.several_hot:
            if not trace.probes.apart.get(MODULES):
                place = int(np.nanargmax(trace.probes.given[MODULES])) + 1
                text += f" No other reading confirms module {place} of {MODULES}: hot module or faulty probe."
            text += f" It {trace.verb('gets', 'get')} all the cooling that the room's band allows."
        elif cause := _unmet(trace, index):
            yield f"capacity:{row.name}", AlarmCondition("critical", f"Outside a limit{cause} {text}")
        elif blocker := wording.blocker(trace, row.name):
            text += f" {blocker.text}" * (blocker.rule == "min_off")
        of_cells = row.quantity in ("hottest module", "coldest module")
        yield f"limit:{row.name}", AlarmCondition("critical" if of_cells else "warning", text)


def _unmet(trace: Trace, index: int) -> str | None:
    """Why nothing more can be done for a limit, if that is so."""
    table, memory = trace.book.limits, trace.memory
    if blocker := wording.blocker(trace, table.rows[index].name):
        # A demand that only waits for a timer is still to be met, and smoke has its own alarm.
        held_back = memory.limits.demand[index] >= FULL - 1 and blocker.rule not in ("min_off", "smoke")
        return f", and its remedy is held back. {blocker.text}" if held_back else None
    if min(memory.limits.delivered[index], memory.remedies.meets[index, trace.selection.mode]) < FULL:
        return None
    if out := [name for name in trace.unavailable if table.serves[index, trace.book.equipment.bank_of[name]]]:
        return f" while {', '.join(out)} cannot be used."
    if table.bounded[index] and memory.remedies.quarters < 4:
        return ", with all the cooling that the room's floor allows."
    helps = memory.remedies.needs[FULL, index] > 0
    return " at full capacity." if helps else ", and no equipment can help in the present air."


def _frozen_cell(trace: Trace) -> Found:
    """Control may doubt a lone cold reading, but a cell that may be freezing is never kept quiet."""
    band, read = trace.book.site.limits.module_band, [t for t in trace.probes.given[MODULES] if t == t]
    if band and read and min(read) < band[0]:
        cause = f"The coldest module reads {min(read):.1f} °C, past its lower limit of {band[0]:g} °C."
        yield "limit:coldest module", AlarmCondition("critical", cause)
