from datetime import datetime

import numpy as np
import pytest

from controller.evidence.estimates import add_estimates
from controller.evidence.record import Record
from controller.site import load_site
from models.fit.ensemble import plausible
from models.fit.history import priced
from models.fit.least_squares import Linearised
from models.fit.saving import Replay
from models.logs import Run
from simulators.plants import plant_for
from simulators.weather import generate
from tests.fit.shadows import true_saving, under_legacy, write_journal
from tests.journal.story import site_file

NOISE = 0.1 * np.random.default_rng(0).standard_normal((14, 200))


def sum_of_two(vector, noise=NOISE):
    """Readings that show only the sum of two parts, like the heat of a battery that has one power."""
    return {"air_c": noise + 20 - 10 * np.exp(vector).sum(axis=-1)[..., None, None]}


def at_best(noise=NOISE):
    return Linearised(np.zeros(2), sum_of_two(np.zeros(2), noise), {"air_c": np.full((14, 200, 2), -10.0)})


def test_plants_differ_in_what_the_log_does_not_show_and_keep_what_it_does():
    parts = 10 * np.exp(plausible(at_best(), sum_of_two))
    assert len(parts) == 15 and parts[:, 0].std() > 2
    assert parts.sum(axis=1) == pytest.approx(20, abs=0.03)


def test_a_plant_whose_simulation_blows_up_is_not_in_the_ensemble():
    def unstable(vectors):
        return {"air_c": np.where(vectors[:, :1, None] > 0.2, np.nan, sum_of_two(vectors)["air_c"])}

    vectors = plausible(at_best(), unstable)
    assert len(vectors) > 10 and vectors[:, 0].max() <= 0.2


def test_days_with_a_stuck_sensor_do_not_bend_the_fit():
    stuck = NOISE + 3 * (np.arange(14) < 3)[:, None]
    assert abs(10 * at_best(stuck).step(damping=0).sum()) < 0.02


def replay_of(shares, power_error=0.0, scatter=0.0):
    """Plants in which a policy uses these shares of the logged controller's energy."""
    rng = np.random.default_rng(0)
    logged = np.outer(np.ones(len(shares)), rng.uniform(2, 4, 21))
    costs = logged * np.array(shares)[:, None] + scatter * rng.standard_normal(21)
    return Replay(logged.mean(axis=1), logged, {}, power_error, [[]], [costs])


@pytest.mark.parametrize("place", [0, 7])
@pytest.mark.parametrize("wild", [0.0, 1.6, 50.0])
def test_one_wild_plant_does_not_swing_the_range_even_if_it_is_the_best_fit(place, wild):
    shares = np.random.default_rng(1).normal(0.53, 0.02, 16)
    before = replay_of(shares).saving(0)
    shares[place] = wild
    assert dict(replay_of(shares).saving(0)) == pytest.approx(dict(before), abs=1)


def test_the_width_is_computed_from_the_plants_the_meter_and_the_days():
    def half(saving):
        return saving.high - saving.best

    alike, apart = np.full(16, 0.5), np.linspace(0.45, 0.55, 16)
    assert half(replay_of(alike).saving(0)) == half(replay_of(alike).outlook(0)) == pytest.approx(0)
    assert half(replay_of(apart).saving(0)) == pytest.approx(7, abs=0.5)
    assert half(replay_of(alike, power_error=0.04).saving(0)) == pytest.approx(4)
    scattered = replay_of(alike, scatter=0.3)
    assert 2 < half(scattered.saving(0)) < half(scattered.outlook(0)) < 12


def test_sixteen_days_of_shadow_give_a_range_that_later_bad_days_do_not_take_away(tmp_path):
    site = load_site(site_file(tmp_path, {"site.policy": "battery-room"}))
    plant = plant_for(site)
    weather = generate(datetime(2026, 9, 7, tzinfo=site.site.timezone), 19, seed=3)
    columns = under_legacy(plant, weather, plant.params)
    columns["room_temperature"][16 * 1440 :] = 31.0
    write_journal(site, columns)
    add_estimates([Record(site)])

    kept = Record(site)
    saving, true = kept.saving, true_saving(plant, weather, plant.params, columns)
    assert not kept.wants_estimate
    assert saving.percent.low < true < saving.percent.high < saving.percent.low + 15
    assert saving.legacy_kw == pytest.approx(kept.sides["legacy"].kw, rel=0.05)
    assert saving.legacy_outside["temperature"] == pytest.approx(3 / 19, abs=0.02)
    assert 0 < np.diff(saving.means["module_temperatures"]) < 4


@pytest.mark.parametrize(
    ("tariff", "wanted"),
    [([{"price": 0.2}], [0.2, 0.2, 0.2, -0.5, 0.2, 1.5]), ([], [0.5] * 3 + [-0.5, np.nan, 1.5])],
)
def test_where_no_price_was_published_the_tariff_holds_or_else_a_usual_price(tmp_path, tariff, wanted):
    changes = {"forecasts.price": {"device": "weather", "topic": "price"}, "tariff": tariff}
    runs = [
        Run(start_s + 60.0 * np.arange(3), {"price": np.array(prices)}, {}, {}, {"price": np.zeros(3)})
        for start_s, prices in {1.7e9: [np.nan] * 3, 1.8e9: [-0.5, np.nan, 1.5]}.items()
    ]
    found = [run.readings["price"] for run in priced(load_site(site_file(tmp_path, changes)), runs)]
    assert np.concatenate(found) == pytest.approx(wanted, nan_ok=True)
