"""One small room is fitted once: two stages of cooling, no fan or humidifier, and sizes of its own."""

import signal
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import tomlkit

from controller.site import EXAMPLES, load_site
from models.fit import showing
from models.fit.clock import on_one_clock
from models.fit.coverage import never_seen, too_thin
from models.fit.observer import run_observer
from models.fit.residual import learn_residual, trusted
from models.fit.room import fit_room, read_room
from models.fit.saving import replay, spread_days
from models.fit.unknowns import Guess, Unknowns
from models.training import scenarios
from models.training.sites import plant_table
from simulators.baselines import baseline_for
from simulators.plants import plant_for
from simulators.weather import generate
from tests.fit.trends import write_trend
from tests.rig import Process, airwarden, wait_until


def small_room(folder):
    document = tomlkit.parse((EXAMPLES / "battery-room.toml").read_text()).unwrap()
    cooling, heater = (document["actuators"][name] for name in ("cooling", "heater"))
    del cooling["needs"], heater["needs"], document["limits"]["humidity"]
    cooling["kw"], cooling["write"]["values"] = [0, 2.5, 5], [0, 1, 2]
    document["actuators"], document["site"]["policy"] = {"cooling": cooling, "heater": heater}, "rules"
    (folder / "site.toml").write_text(tomlkit.dumps(document))
    return folder / "site.toml"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    site = load_site(path := small_room(folder))
    plant = plant_for(site)
    params = plant.params._replace(module_mass=32000.0, wall_kw_k=0.1, square_heat_kw=11.0, efficiency=0.33)
    weather = generate(datetime(2023, 6, 4, 23, tzinfo=site.site.timezone), 8.1)
    log = write_trend(folder / "trend.csv", plant, weather, params)
    logged = read_room(site, [log])
    return SimpleNamespace(path=path, plant=plant, params=params, weather=weather, log=log, logged=logged)


@pytest.fixture(scope="module")
def room(case):
    return fit_room(case.logged)


def test_the_fit_forecasts_better_than_models_without_physics(room, tmp_path):
    rows = [row for row in room.forecasts.accuracies if row.reading != "room_humidity"]
    assert {row.ahead_minutes for row in rows} == {15, 60, 360}
    assert all(row.physics < min(row.persistence, row.linear) for row in rows)
    assert room.misfit() is None
    showing.plot(room, tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_the_range_holds_the_saving_in_the_true_room(case, room):
    from models.rollout import Rollout

    replayed = replay(room, room.history.whole_days(), [None])
    saving = replayed.saving(0)
    rollout = Rollout(case.plant)
    controls = [baseline_for(case.plant.site, "as-found"), rollout.by_rules]
    (found,), (rules,) = rollout.scores(controls, case.weather, [case.params])
    assert saving.low < 100 * (1 - rules.mean_kw / found.mean_kw) < saving.high <= saving.low + 15
    assert replayed.outlook(0).low < saving.low


def test_a_summer_log_is_also_trained_warmer_colder_and_in_winter(room):
    spells = scenarios.fitted(room, 0).weather
    logged_c = room.history.weather(room.history.whole_days()).outdoor_temperature.mean()
    shifts = [spell.outdoor_temperature.mean() - logged_c for spell in spells[:8]]
    assert (min(shifts), np.mean(shifts), max(shifts)) == pytest.approx((-3, 0, 3), abs=0.01)
    days = {spell.outdoor_temperature.mean(): spell.minutes / 1440 for spell in spells[8:]}
    assert min(days) < 8
    assert days[min(days)] == 15
    assert days[min(days, key=lambda mean_c: abs(mean_c - logged_c))] == 5


def test_local_weather_is_trained_with_the_logged_load_at_the_logged_hours(room):
    noon = generate(datetime(2023, 2, 1, 12, tzinfo=room.plant.site.site.timezone), 3)
    local = scenarios.fitted(room, 0, [noon]).weather[-1]
    logged = room.history.weather(room.history.whole_days()).at(slice(720, 720 + noon.minutes))
    assert local.battery_power.tolist() == logged.battery_power.tolist() != noon.battery_power.tolist()
    assert local.outdoor_temperature.tolist() == noon.outdoor_temperature.tolist()


@pytest.mark.parametrize(("logged", "taken"), [(7, 7), (85, 85), (92, 84), (365, 84)])
def test_of_a_long_log_twelve_whole_weeks_are_replayed(logged, taken):
    assert len(spread_days(np.arange(logged)[:, None])) == taken


def test_a_fitted_plant_is_saved_as_a_table_that_a_site_file_takes(case, room, tmp_path):
    (path := tmp_path / "site.toml").write_text(case.path.read_text() + plant_table(room))
    for saved, fitted in zip(plant_for(load_site(path)).params, room.fit.best.params, strict=True):
        assert saved == pytest.approx(fitted, rel=1e-4)


def test_the_linings_do_not_hide_a_steady_error_in_the_heat_balance(room):
    def lining_c(extra_kw):
        params, gains = room.fit.best
        wrong = params._replace(lining_kw_k=1.0, lining_mass=1e6, idle_heat_kw=params.idle_heat_kw + extra_kw)
        estimates = run_observer(room.plant, Guess(wrong, gains), jax.device_put(room.history.strides))
        return float(estimates.state.room.lining_c[-1])

    assert lining_c(3.0) == pytest.approx(lining_c(0.0), abs=0.3)


def test_linings_start_inside_the_limits_whatever_the_fit_made_of_the_ground():
    plant = plant_for(site := load_site(EXAMPLES / "air-handler.toml"))
    params = plant.params._replace(ground_c=39.0, ground_kw_k=1.0)
    for month in 1, 8:
        now = generate(datetime(2023, month, 9, tzinfo=site.site.timezone), 1).at(0)
        coldest_c, warmest_c = site.limits.temperature
        assert coldest_c < plant.first_state(np, params, now).room.lining_c < warmest_c


def test_no_unknown_can_turn_a_size_negative(case):
    unknowns = Unknowns(case.plant, case.logged.history)
    for extreme in (-8.0, 8.0):
        params = unknowns.guess(np.full(unknowns.count, extreme)).params
        assert np.hstack(params).min() >= 0 < params.capacity.min()
        assert params.coil_contact <= 1


def test_it_names_the_levels_and_seasons_never_seen(case):
    words = " ".join(never_seen(case.plant, case.logged.history))
    assert "heater at 1" in words
    assert "December to February" in words
    assert "June" not in words


def test_a_log_in_which_cooling_never_changes_is_too_uniform(case):
    history = case.logged.history
    assert too_thin(case.plant, history) is None
    steady = history.strides._replace(working=np.ones_like(history.strides.working))
    assert "too uniform" in too_thin(case.plant, replace(history, strides=steady))


def test_no_forecast_or_day_reaches_across_a_gap(case, tmp_path):
    lines = case.log.read_text().splitlines(keepends=True)
    (tmp_path / "gap.csv").write_text("".join(lines[:400] + lines[450:]))
    history = read_room(case.plant.site, [tmp_path / "gap.csv"]).history
    after = history.later(history.strides.readings.room_temperature, np.array([390, 398]), 3)
    assert np.isnan(after).tolist() == [False, True]
    assert len(history.whole_days()) == len(case.logged.history.whole_days()) - 1


def test_readings_on_another_clock_are_moved_back(case):
    history = case.logged.history
    assert on_one_clock(case.plant, history)[1] == []
    read = history.strides.readings
    late = read._replace(room_temperature=np.roll(read.room_temperature, 9 * 12))
    moved, (note,) = on_one_clock(
        case.plant, replace(history, strides=history.strides._replace(readings=late))
    )
    assert "9 h after" in note
    assert moved.strides.readings.room_temperature[:500] == pytest.approx(read.room_temperature[:500])


def test_the_residual_learns_a_daily_habit_and_leaves_noise_alone(room):
    origins = np.arange(len(room.history))
    habit = np.sin(2 * np.pi * room.history.strides.weather.minute_of_week[:, 0] / 720)
    missed = np.column_stack([habit, np.random.default_rng(0).standard_normal(len(habit))])
    learned = learn_residual(room.history, room.fit, ["room_temperature"], origins, origins < 1800, missed)
    assert np.std((learned[:, 0] - habit)[1800:]) < 0.2
    assert not learned[:, 1].any()


def test_a_residual_that_stops_being_right_is_dropped():
    missed = np.repeat([1.0, -1.0], 1000)
    kept = trusted(np.ones(2000), missed, np.arange(2000), ahead=12)
    assert kept[[999, 1011, 1999]] == pytest.approx([1, 1, 0], abs=0.01)


def test_training_on_a_short_log_says_what_to_collect_and_leaves_the_old_policy(case, tmp_path):
    (tmp_path / "short.csv").write_text("".join(case.log.read_text().splitlines(keepends=True)[:600]))
    (old := tmp_path / "policy.onnx").write_bytes(b"the old policy")
    done = airwarden("train", case.path, "--log", tmp_path / "short.csv", "--out", old, timeout=300)
    assert done.returncode == 1
    assert "too short" in done.stdout
    assert "Collect" in done.stdout
    assert old.read_bytes() == b"the old policy"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_old_policy_whole(case, tmp_path, how):
    (folder := tmp_path / "policies").mkdir()
    (old := folder / "policy.onnx").write_bytes(b"the old policy")
    with Process(["train", case.path, "--out", old], tmp_path / "said") as training:
        wait_until(lambda: "Training" in training.log, 300)
        training.send_signal(how)
    assert "generic battery-room" in training.log
    assert training.returncode != 0
    assert [path.read_bytes() for path in folder.iterdir()] == [b"the old policy"]
