"""One site the whole way: from its log, if it has one, to a policy file and a recommendation."""

import io
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import Progress

from controller.site import Site
from models.export import to_onnx
from models.fit import showing
from models.fit.coverage import never_seen, too_thin
from models.fit.room import FittedRoom, LoggedRoom, fit_room
from models.fit.saving import replay
from models.training import Method, scenarios, train
from models.training.environment import SiteEnvironment
from models.training.recommendation import recommend, replay_table
from models.training.signature import signature_of
from simulators.plants import parameter_names, plant_for
from simulators.weather import Weather


class TrainingJob(NamedTuple):
    """All that training needs, so that a worker on another computer opens no file."""

    site: Site
    logged: LoggedRoom | None
    weather: Sequence[Weather]
    seed: int
    effort: float
    method: Method


class TrainedSite(NamedTuple):
    policy: bytes | None = None  # None where no policy is recommended
    plant: str | None = None  # the fitted plant, as a table for a site file
    said: str = ""


def train_site(job: TrainingJob, console: Console) -> TrainedSite:
    """A log that will not do is refused before the training."""
    site, plant, room = job.site, plant_for(job.site), None
    if job.logged:
        console.print(*job.logged.notes, sep="\n", soft_wrap=True)
        if "price" in site.forecasts and "price" not in job.logged.history.logged:
            instead = "at the rates of [[tariff]]" if site.tariff else "as if the price never changed"
            console.print(f"The log has no `price`, so the policy is trained and judged {instead}.")
        if not (trouble := too_thin(plant, job.logged.history)):
            with console.status("Fitting"):
                room = fit_room(job.logged)
            console.print("", showing.accuracy_table(room), *never_seen(plant, room.history), sep="\n")
            trouble = room.misfit()
        if trouble:
            console.print(f"Verdict: no policy. {trouble}")
            return TrainedSite()
    else:
        console.print(
            f"No log: training on a generic {site.site.kind}, sized from the nameplates in the site file. "
            "Your room will differ, so no saving can be predicted for it."
        )

    given = job.seed, job.weather
    chosen = scenarios.fitted(room, *given) if room else scenarios.generic(plant, *given)
    for name in (name for name in site.forecasts if name not in chosen.forecasts):
        console.print(
            f"The journal has too few forecasts of {name} to learn from, so the policy is trained without "
            "them. Train again when they have been coming for some weeks."
        )
    console.print("Training, which takes a few minutes.")
    env = SiteEnvironment(plant, chosen)
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("", total=1)
        network = train(env, job.effort, job.method, lambda share: bar.update(task, completed=share))
    if not room:
        return TrainedSite(to_onnx(network, env.book))

    replayed = replay(room, room.history.whole_days(), [network, None])
    console.print(replay_table(replayed), f"The new policy is from {network.method}.", sep="\n")
    use, words = recommend(site, replayed)
    console.print(f"Verdict: {'use this' if use else 'no'} policy. {words}")
    if not use:
        return TrainedSite()
    network = replace(network, signature=signature_of(env, network))
    return TrainedSite(to_onnx(network, env.book), plant_table(room))


def train_quietly(job: TrainingJob) -> TrainedSite:
    """For a worker: what it would have printed comes back with the result."""
    said = io.StringIO()
    trained = train_site(job, Console(file=said, markup=False, highlight=False, emoji=False))
    return trained._replace(said=said.getvalue())


def plant_table(room: FittedRoom) -> str:
    params = room.fit.best.params
    keys = parameter_names(params, room.plant.equipment.names, timetable=True)
    lines = [
        f"{json.dumps(key, ensure_ascii=False)} = {np.asarray(getattr(params, name))[place]:.5g}"
        for key, (name, place) in keys.items()
    ]
    about = "# The plant that `airwarden train` fitted. A site file with this table simulates that room."
    return "\n".join([about, "[plant]", *lines, ""])
