"""The clauses on who decides, on what `rules` does, and on what each limit does."""

from collections.abc import Iterator

from controller.core import limit_state, rules_policy
from controller.core.limits import COLDEST_ROOM_C, Limit
from controller.core.probes import SEVERAL_WITHIN_K
from controller.core.reading_checks import SMOKE_CLEARS_S
from controller.core.remedies import FULL, HELP, SHARES
from controller.core.rulebook import Rulebook
from controller.daemon.alarms import QUIET_TICKS
from controller.policies.proposer import Proposer
from controller.sequence.phrases import clause, figure, listed, other_controller, with_role
from controller.site.summary import MODES, duration
from controller.views.clauses import Clause
from controller.views.names import rule_title
from controller.views.wording import level_name

OPPOSITE_ROLE = {
    "heating_kw": "heating",
    "cooling_kw": "cooling",
    "steam_kw": "humidifier",
    "drying_kw": "dehumidifier",
}
AIR_HELPS = {  # when outdoor air has each effect
    "heat": "it is cooler than the room",
    "cold": "it is warmer than the room",
    "water": "it is drier than the room's air",
    "humidity": "it lowers the room's humidity",
    "dryness": "it is moister than the room's air",
    **dict.fromkeys(("PM2.5", "PM10"), "it is cleaner than the room's air, after any filter"),
}


def general(book: Rulebook, proposer: Proposer) -> Iterator[Clause]:
    site, settings = book.site, book.site.site
    yield clause(
        "Mode",
        f'The site file says `mode = "{settings.mode}"`.',
        MODES[settings.mode],
        "The clauses below say what Airwarden does while in control.",
    )
    yield clause(
        "Scan",
        f"Every {duration(settings.tick)}, Airwarden reads every point, checks every limit, "
        "and writes the outputs that must change.",
        settings.stagger and f"Starts are at least {duration(settings.stagger)} apart.",
    )
    yield clause(
        "Who decides",
        f"The policy {settings.policy.rsplit('/', 1)[-1]} proposes a level for each unit every "
        f"{duration(settings.decide_every)}. It is a trained model, and has no written sequence. "
        "The built-in rules control whenever it cannot be used."
        if proposer.policy
        else "The built-in rules propose a level for each unit at every scan.",
        proposer.refusal and "The site's policy file cannot be used: `airwarden check` says why.",
        "An operator may replace the proposal with `airwarden hold`. Every limit and timer still applies.",
    )
    units = site.actuators.values()
    order = {
        "the interlocks": site.interlocks,
        "minimum off times and starts per hour": any(u.min_off or u.starts_per_hour for u in units),
        "units that are not available": True,
        "smoke": "pm25" in site.sensors,
        "run-on times": book.timers.has_run_on,
        "the timetable": site.require,
        "the limits, in their order": True,
        "safe setpoints": book.setpoints.guarded,
        "minimum on times": book.timers.has_min_on,
        "the time between writes": book.timers.has_write_every,
        "the proposal": True,
    }
    ranked = "; ".join(name for name, applies in order.items() if applies)
    yield clause("Priority", f"Where two things conflict, the earlier in this list wins: {ranked}.")
    yield clause(
        "Alarms",
        f"An alarm is a warning or is critical. It ends {QUIET_TICKS} scans after its cause has gone.",
        f"The alarm output, {site.alarms.output.place}, is 1 while all is well. It goes to 0 on a critical "
        "alarm, and when Airwarden is stopped."
        if site.alarms.output
        else "There is no alarm output, so watch `airwarden status`, the dashboard or the metrics.",
    )


def by_rules(book: Rulebook) -> Iterator[Clause]:
    site, table = book.site, book.limits
    yield clause(
        "Stages",
        "Each stage below asks for more of what the equipment can do. Airwarden runs the combination of "
        "levels that gives it for the least power. A level then stays for at least "
        f"{duration(rules_policy.STANDS_S)}, unless a stage needs it changed.",
        with_role(book, "humidifier") and "A humidifier does not wait for that.",
        book.timers.has_write_every and "Where a unit's own clause gives a longer time, that time applies.",
        "A limit may ask for a stage sooner than this.",
    )
    for row, gentle in zip(table.rows, table.gentle, strict=True):
        stages = range(HELP, FULL)
        starts = [_inside(row, row.margin * (1 - rules_policy.STAGE_MARGINS * (n - HELP))) for n in stages]
        stops = _inside(row, row.margin + row.differential)
        comes, goes = ("rises", "fallen") if row.sign > 0 else ("falls", "risen")
        if remedies := _remedies(book, row):
            yield clause(
                rule_title(row.name),
                f"The first stage starts when the {row.quantity} {comes} to {starts[0]} {row.unit}, "
                f"and stops when it has {goes} to {stops} {row.unit}.",
                f"Further stages start at {listed(starts[1:])} {row.unit}. The stages ask for at least "
                f"{listed(f'{100 * gentle * SHARES[n]:.0f}' for n in stages)} % of the capacity.",
                f"Airwarden may use {remedies}.",
            )
    parked = book.equipment.unit_levels(book.setpoints.parked)
    for bank in (bank for bank in book.equipment.banks if bank.actuator.setpoints):
        levels = [level_name(bank.actuator, parked[unit]) for unit in bank.units]
        yield clause(
            f"Setpoint of {bank.name}",
            f"While no stage is on, {'its lead unit' if bank.units[1:] else 'it'} is kept at {levels[0]}"
            + (f", and each other unit at {levels[1]}." if bank.units[1:] else "."),
            book.setpoints.guarded and "The clause on safe setpoints may raise that level.",
        )
    air = listed(with_role(book, "blower", "damper"))
    if book.effects.ventilates and site.limits.temperature and "outdoor_temperature" in site.sensors:
        yield clause(
            "Economiser",
            f"Above {figure(site.limits.temperature[1] - rules_policy.ECONOMISER_K)} °C in the room, outdoor "
            f"air is brought in by {air}, if it is at least {figure(rules_policy.LOCK_OUT_K)} K cooler than "
            "the room, and if it saves more cooling power than it costs in fan power and humidity control.",
            "The warmer the room is, the more is brought in.",
            "While any outdoor air is coming in, even through a damper's minimum opening, both figures are "
            f"{figure(rules_policy.ECONOMISER_DIFFERENTIAL_K)} K lower.",
        )
    if book.effects.dusty and site.objective.dust_weight:
        yield clause(
            "Cleaner air",
            "Under the dust limits, equipment also runs if each 1 µg/m³ of PM2.5 + PM10 that it takes away "
            f"costs less than {site.objective.dust_weight:g} kW.",
            any(row.at_least for row in site.require) and "This applies only in the timetable's hours.",
        )
    yield clause("Otherwise", "A unit that no clause asks for goes to level 0.")


def limits(book: Rulebook) -> Iterator[Clause]:
    site, table = book.site, book.limits
    yield clause(
        "How a limit acts",
        "The limits hold against the rules, a policy and an operator's hold alike. A limit acts when its "
        f"reading, or the trend of that reading {duration(limit_state.LOOK_AHEAD_S)} ahead, reaches the "
        "value below. It first stops whatever makes the reading worse. While the reading does not improve, "
        f"it then asks for one more stage every {duration(limit_state.PATIENCE_S)}. Outside the limit it "
        "does not wait, and asks for more the further out the reading is, up to full capacity. It releases "
        "one stage at a time. If the equipment can do no more, the critical alarm `capacity:LIMIT` is "
        "raised.",
        "Until a reading is past its release value, what already helps it can come off by only one stage.",
    )
    for at, row in enumerate(table.rows):
        remedies, opposite = _remedies(book, row), with_role(book, OPPOSITE_ROLE.get(row.against, ""))
        opposite = [name for name in opposite if not _on_setpoint(book, name) or row.against == "cooling_kw"]
        floored = row.bounded and site.limits.temperature and with_role(book, "cooling", "blower", "damper")
        yield clause(
            rule_title(row.name),
            f"The {row.quantity} must stay at or {'under' if row.sign > 0 else 'above'} "
            f"{figure(row.bound)} {row.unit}. The limit acts from {_inside(row, row.margin)} {row.unit}, "
            f"and releases at {_inside(row, row.margin + row.hysteresis)} {row.unit}.",
            opposite and f"It takes {listed(opposite)} to level 0.",
            f"It may use {remedies}." if remedies else "This site has nothing to switch on against it.",
            floored and f"For this it does not cool the room below {figure(table.floor_c)} °C.",
            f"It may release {duration(limit_state.SHORT_RUN_S)} after it began."
            if table.cycles_freely[at]
            else "For some days after a breach, it releases later.",
            row.modulates
            and "A valve answers quickly. So the trend starts it only if it would pass the limit itself, "
            "unless the limit was passed several times lately. Its second and third stages each start and "
            f"release {figure(limit_state.DROOP * row.margin)} {row.unit} further out.",
            table.humidity_ceiling[at]
            and with_role(book, "cooling")
            and "Cooling raises %RH before it dries the air. That part of a rise calls for no further stage.",
            table.humidity[at]
            and "For some days after a breach, it stops what makes the reading worse from further inside.",
            table.humidity_floor[at]
            and table.airs_and_steams
            and "It also stops dry outdoor air if the air would be too dry once it warmed to the modules.",
            table.module_ceiling[at]
            and site.probes("module_temperatures") > 1
            and f"If a second module reading is at {figure(row.bound - SEVERAL_WITHIN_K)} °C or above, "
            f"this limit comes before every other, and may cool the room to {figure(COLDEST_ROOM_C)} °C.",
            f"Outside the limit, the {'critical alarm' if row.name.endswith('module') else 'warning'} "
            f"`limit:{row.name}` is raised.",
        )
    if book.setpoints.guarded:
        yield clause(
            "Safe setpoints",
            "No PLC takes over at this site. So a unit is only left at a setpoint at which its own "
            "thermostat would keep the room inside its limits.",
            site.limits.module_band
            and "That allows for how far the hottest module has lately run above the air.",
        )
    if "pm25" in site.sensors:
        spreads = [name for name, does in zip(book.equipment.names, book.spreads_smoke, strict=True) if does]
        yield clause(
            "Smoke",
            f"PM2.5 above {site.limits.smoke:g} µg/m³ is taken for smoke.",
            "It raises the critical alarm `smoke`.",
            f"Airwarden hands the equipment back to {other_controller(site)}."
            if book.hands_back_for_smoke
            else f"Airwarden does not raise the level of {listed(spreads, 'or')}.",
            f"This ends by itself when the reading has been lower for {duration(SMOKE_CLEARS_S)}.",
        )


def _inside(row: Limit, by: float) -> str:
    return figure(row.bound - row.sign * by)


def _on_setpoint(book: Rulebook, name: str) -> bool:
    return bool(book.equipment.banks[book.equipment.names.index(name)].actuator.setpoints)


def _remedies(book: Rulebook, row: Limit) -> str:
    """The equipment that can have the limit's effect, and how."""
    cooling, heating = with_role(book, "cooling"), with_role(book, "heating")
    dries = {"": with_role(book, "dehumidifier"), " to condense water": cooling}
    own = {
        "heat": {"": cooling},
        "cold": {"": heating},
        "water": dries,
        "humidity": (dries if book.effects.coil_dries else {"": dries[""]})
        | {" to warm the air": [name for name in heating if not _on_setpoint(book, name)]},
        "dryness": {"": with_role(book, "humidifier")},
        "CO2": {},
    }
    filters = [b.name for b in book.equipment.banks if any(b.actuator.caught) and b.actuator.role != "blower"]
    ways = own.get(row.effect, {" to filter the room's air": filters})
    found = [listed(names) + how for how, names in ways.items() if names]
    if air := with_role(book, "blower", "damper"):
        when = f" while {AIR_HELPS[row.effect]}" if row.effect in AIR_HELPS else ""
        found.append(f"outdoor air (by {listed(air)}){when}")
    return ", and ".join(found)
