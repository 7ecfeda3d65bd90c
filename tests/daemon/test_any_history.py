"""Seeded histories of faults, orders, crashes and restarts, judged by the wire and the machines."""

import os
import random

import pytest

from tests.daemon.stepped import QUIET, actuator_writes, early_starts, feedback, without_plc

HISTORIES = int(os.environ.get("HISTORIES", 2))
FAULTS = [
    ("exception", "cooling", 6),
    ("exception", "fan", 4),
    ("exception", "cooling.feedback", 4),
    ("exception", "fire", 4),
    ("only-function", "cooling", 16),
    ("only-function", "heater", 15),
    ("ignored", "cooling"),
    ("ignored", "fan"),
    ("ignored", "heater"),
    ("lag", "cooling", 15),
    ("lag", "fan", 15),
    ("down", "hvac"),
    ("reads", "room_temperature", None),
    ("reads", "room_temperature", 45),
    ("reads", "room_temperature", 2),
]


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_history_breaks_min_off_needs_a_lockout_or_a_fire(stepped, seed):
    chance = random.Random(seed)
    changes = QUIET | feedback("cooling", 21, [0, 1, 2, 3, 4]) | (without_plc() if seed % 2 else {})
    changes |= {f"actuators.{unit}.settle": "30s" for unit in ("cooling", "fan")}
    site = stepped(changes=changes | {"actuators.cooling.min_off": "90s", "actuators.fan.refresh": "30s"})
    actuators = site.site.actuators

    def stir():
        unit = chance.choice([*actuators])
        site.hold(**{unit: chance.randrange(actuators[unit].level_count)})
        if chance.random() < 0.15:
            site.kill()
            site.sim.advance(chance.choice([0, 10, 40]))
            site.start()
        site.run(chance.choice([10, 10, 30, 60]))

    for _ in range(40):
        began_s, luck = site.monotonic(), chance.random()
        if luck < 0.1:
            with site.sim.inject("trip", "fire"):
                before = actuator_writes(site.rig)
                stir(), stir()
            stir()
            assert actuator_writes(site.rig) == before
            site.orders.give("resume")
        elif luck < 0.2:
            site.orders.give("lockout", unit := chance.choice([*actuators]), reason="service")
            stir(), stir()
            assert not [frame for frame in actuator_writes(site.rig, began_s) if unit in frame.points]
            site.orders.withdraw("lockout", unit)
        elif luck < 0.7:
            with site.sim.inject(*chance.choice(FAULTS)):
                stir(), stir()
                site.sim.advance(15)  # or a later write would overtake one that lags
        stir()

    assert not early_starts(site.rig)
    levels, starts = dict.fromkeys(actuators, 0), 0
    for at_s, unit, level in site.sim.changes:
        if level > levels[unit] and unit != "fan":
            starts += 1
            assert levels["fan"] >= actuators[unit].needs["fan"][level], (at_s, unit)
        levels[unit] = level
    assert starts
