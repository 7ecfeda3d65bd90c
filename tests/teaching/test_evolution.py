from datetime import datetime

import numpy as np
import pytest

from controller.site import EXAMPLES, load_site
from models.export import to_onnx
from models.teaching import practice_for
from models.teaching.evolution import Evolution
from models.teaching.thermostat import Thermostat
from simulators.plants import plant_for
from simulators.weather import generate


def practice_at(example):
    site = load_site(EXAMPLES / f"{example}.toml")
    plant, weather = plant_for(site), generate(datetime(2023, 5, 8, tzinfo=site.site.timezone), 8)
    return practice_for(plant, 0, [plant.sizes], [weather])


@pytest.fixture(scope="module")
def practice():
    return practice_at("battery-room")


def ordinary(practice):
    thermostat = Thermostat(practice, np.random.default_rng(0))
    return practice.network(thermostat.layers(thermostat.ordinary()), "not at all")


def proposal(practice, **features):
    network = ordinary(practice)
    named = dict(zip(network.features, network.centre, strict=True)) | {"room_humidity": 50} | features
    scores = network.scores(np, np.array([named[name] for name in network.features]))
    equipment = practice.book.equipment
    levels = zip(equipment.names, equipment.modes[scores.argmax()], strict=True)
    return {name: level for name, level in levels if level}


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"room_temperature": 23}, {}),
        ({"room_temperature": 24.8}, {"cooling": 1, "fan": 1}),
        ({"room_temperature": 23.3, "level:cooling": 1}, {"cooling": 1, "fan": 1}),
        ({"room_temperature": 26, "level:cooling": 1}, {"cooling": 2, "fan": 1}),
        ({"room_temperature": 17}, {"heater": 1, "fan": 1}),
        ({"room_temperature": 23, "room_humidity": 39}, {"cooling": 1, "fan": 1, "humidifier": 1}),
    ],
)
def test_it_begins_as_a_thermostat_and_humidistat(practice, features, expected):
    assert proposal(practice, **features) == expected


def test_units_on_setpoints_begin_where_the_rules_park_them():
    practice = practice_at("container")
    weather = practice.world.weather.at(slice(1440))
    rollout = practice.rollout
    (rules,), (ours,) = rollout.scores([rollout.by_rules, rollout.by_network(ordinary(practice))], weather)
    assert ours.mean_kw == pytest.approx(rules.mean_kw, rel=0.02)
    assert rules.mean_kw > 0


def test_evolution_saves_energy_and_one_seed_gives_one_file(practice):
    brief = Evolution(generations=25, pairs=32, days=1)
    first, again = (
        practice.network(brief.teach(practice, 7, lambda share: None), "briefly") for _ in range(2)
    )
    assert to_onnx(first, practice.book) == to_onnx(again, practice.book)

    rollout = practice.rollout
    proposers = [rollout.by_network(network) for network in (ordinary(practice), first)]
    (before,), (after,) = rollout.scores(proposers, practice.world.weather)
    assert after.mean_kw < 0.99 * before.mean_kw
    assert max(after.outside.values()) < 0.005
