"""What a planner that knows the future would pay: `python -m benchmarks.ceiling DATA SHARED WORK`.

The planner may run each mode for any share of each quarter hour, and pays nothing for starts. It keeps the
supervisor's margins. Gradient descent through the plant finds the shares, so the true least may be lower.
WORK has the logs, fitted plants and policies of `benchmarks.referee`.
"""

import sys
import tomllib
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks import policies
from benchmarks.manual import publish
from benchmarks.referee import REFEREES
from controller.schema.values import MINUTES_A_DAY
from controller.site import load_site
from models.export import read_network
from models.fit.room import read_room
from models.rollout import Rollout, at
from simulators.baselines import baseline_for
from simulators.plants import NOISES, plant_for
from simulators.timetables import on_timetable

STEPS, LEARNING_RATE = 400, 0.25
PENALTY, PRICE_STEP = 0.05, 0.05  # of the augmented Lagrangian, in usual costs for a margin squared
HELD_MINUTES = 3  # the plant's rates of change are worked out this often
WEEK = np.arange(7 * MINUTES_A_DAY)
FIRST, LAST = MINUTES_A_DAY, len(WEEK) - MINUTES_A_DAY  # it settles first, and a plan may coast at the end


def plan(rollout, weather, usual):
    """The mean objective, and the mean share of a margin that it used. `weather` is [week, minute]."""
    plant, kpi, book = rollout.plant, rollout.kpi, rollout.book
    params, modes, price = plant.params, book.equipment.modes, abs(kpi.price(np, weather)).mean()

    def minutes(state, given):
        shares, now = given

        def alone(levels):
            return plant.advance(jnp, params, state._replace(working=levels), levels, now, jnp.zeros(NOISES))

        rooms, kw = jax.vmap(alone)(modes)
        room = (
            was + (1 if name == "stage" else HELD_MINUTES) * (shares @ each - was)
            for (name, was), each in zip(state.room._asdict().items(), rooms, strict=True)
        )
        state = state._replace(room=type(rooms)(*room))
        true = plant.truth(jnp, params, state, now)
        served = jnp.asarray(kpi.in_service)[now.minute_of_week]
        dust = {"pm25": served * true.pm25, "pm10": served * true.pm10} if plant.DUSTY else {}
        tally = kpi.first_tally()._replace(minutes=1, cost=shares @ kw * kpi.price(jnp, now), **dust)
        return state, (kpi.objective(tally, price), book.limits.excess(jnp, true) / book.limits.margin + 1)

    def week(scores, weather):
        missed = jnp.asarray(book.requirements.due)[weather.minute_of_week] @ book.requirements.shortfall
        shares = jax.nn.softmax(scores.repeat(15 // HELD_MINUTES, axis=0) - 1e3 * missed)
        return jax.lax.scan(minutes, plant.first_state(jnp, params, at(weather, 0)), (shares, weather))[1]

    def loss(scores, prices, weather):
        cost, past = jax.vmap(week)(scores, weather)
        charged = jnp.maximum(prices + PENALTY * past, 0)
        return cost.mean() / usual + (charged**2).sum(axis=-1).mean() / 2 / PENALTY, (cost, past, charged)

    optimiser = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, STEPS), b2=0.95, eps=1e-12)

    @jax.jit
    def improve(scores, moments, prices, weather):
        gradient, (cost, past, charged) = jax.grad(loss, has_aux=True)(scores, prices, weather)
        change, moments = optimiser.update(gradient, moments)
        return (scores + change, moments, prices + PRICE_STEP * (charged - prices)), cost, past

    sampled = jax.tree.map(lambda field: jnp.asarray(field[:, ::HELD_MINUTES]), weather)
    scores = jnp.tile(-1.0 * modes.sum(axis=1), (len(weather.price), len(WEEK) // 15, 1))
    found = scores, optimiser.init(scores), jnp.zeros((*sampled.price.shape, len(book.limits.rows)))
    for _ in range(STEPS):
        found, cost, past = improve(*found, sampled)
    counted = slice(FIRST // HELD_MINUTES, LAST // HELD_MINUTES)
    return float(cost[:, counted].mean()), float(np.maximum(past[:, counted], 0).mean(axis=(0, 1)).max())


def row(title, rollout, weather, rival, network, forecasts=None):
    """Savings on the rival, as shares of what it costs to run."""
    joined = jax.tree.map(np.ravel, weather)
    decision = np.arange(joined.minutes // rollout.period) * rollout.period % len(WEEK)
    theirs, ours = (
        rollout.kpi.total(at(tally, (decision >= FIRST) & (decision < LAST)))
        for (tally,) in rollout.tallies([rival, rollout.by_network(network)], joined, forecasts=forecasts)
    )
    least, used = plan(rollout, weather, theirs.mean_cost)
    gains = ours.gain_over(theirs), (theirs.objective - least) / theirs.mean_cost
    print(found := [*title, *(f"{100 * gain:.1f} %" for gain in gains), f"{100 * used:.1f} %"], flush=True)
    return found


def fitted(shared, work):
    for name, referee in REFEREES.items():
        table = tomllib.loads((work / name / "policy.plant").read_text())["plant"]
        table |= {"gust": 0.0} if "gust" in table else {}  # the planner could not know them
        site = load_site(shared / referee.site).model_copy(update={"plant": table})
        history, rollout = read_room(site, [work / name / "trend.csv"]).history, Rollout(plant_for(site))
        days = history.whole_days()
        weeks = days[(np.arange(4) * (len(days) // 4))[:, None] + np.arange(7)]
        weather = jax.tree.map(lambda field: field.reshape(4, -1), history.weather(weeks))
        network = read_network(work / name / "policy.onnx", rollout.book)
        yield row((referee.title.split(",")[0], "`rules`"), rollout, weather, rollout.by_rules, network)


def timetables(data):
    site, year = policies.site_of("battery-room"), policies.weather(data / policies.REPORTING)
    rollout, tuned = Rollout(plant_for(site)), baseline_for(site, "tuned")
    weeks = (35 + 91 * np.arange(4))[:, None] * MINUTES_A_DAY + WEEK
    for name, blocks in policies.UNSEEN.items():
        title, weather = (f"reference room: {name}", "tuned"), on_timetable(year, blocks).at(weeks)
        yield row(title, rollout, weather, tuned, policies.shipped("battery-room"))


def main():
    data, shared, work = map(Path, sys.argv[1:4])
    header = ["Plant", "Against", "The policy saves", "The planner saves", "Margin that the planner used"]
    publish("results.md", "ceiling", header, [*fitted(shared, work), *timetables(data)])


if __name__ == "__main__":
    main()
