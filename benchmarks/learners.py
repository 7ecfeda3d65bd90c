"""DQN and PPO beside Stable-Baselines3, into docs/papers.md: python -m benchmarks.learners

It needs `pip install stable-baselines3`, which Airwarden itself does not. Times are CPU time, on one thread.
"""

import argparse
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import gymnasium
import jax
import numpy as np
import stable_baselines3 as sb3
import torch
from jax.flatten_util import ravel_pytree

from benchmarks.manual import publish
from controller.core import Array
from models.learners import LEARNERS
from models.learners.dqn import DQN
from models.learners.environment import Environment
from models.learners.ppo import PPO
from models.learners.training import train
from models.studies import battery_room
from models.studies.bare_plant import bare_plant
from models.studies.findings import WINDOW, running_mean
from simulators.weather import generate


class CompiledPlant(gymnasium.Env[Array, int]):
    """The very same environment. The peer gets each step as one compiled call, which is its cheapest."""

    def __init__(self, environment: Environment) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (environment.inputs,))
        self.action_space = gymnasium.spaces.Discrete(environment.actions)
        self.returns: list[float] = []
        self.finished_at_s: list[float] = []
        self.plant_s = 0.0
        self._environment, world = environment, jax.device_put(environment.world)
        shape = jax.eval_shape(environment.reset, world, jax.random.key(0))[0]
        _, unpack = ravel_pytree(jax.tree.map(lambda part: np.zeros(part.shape, part.dtype), shape))

        # State, observation and reward travel as one array, since each array costs the call microseconds.
        def reset(number: Array) -> Array:
            return ravel_pytree((*environment.reset(world, jax.random.key(number)), 0.0))[0]

        def step(packed: Array) -> Array:
            state, (action, number) = unpack(packed[:-2]), packed[-2:].astype(int)
            return ravel_pytree(environment.step(world, state, action, jax.random.key(number)))[0]

        self._reset, self._step = jax.jit(reset), jax.jit(step)
        self._seen = slice(-1 - environment.inputs, -1)
        self.reset()
        self.step(0)
        self.plant_s = 0.0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._packed = np.asarray(self._reset(self.np_random.integers(2**24)))
        self._steps, self._return = 0, 0.0
        return self._packed[self._seen], {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        began_s = time.process_time()
        given = np.array(
            [*self._packed[: self._seen.start].tolist(), action, self.np_random.integers(2**24)], "f4"
        )
        self._packed = np.asarray(self._step(given))
        reward = float(self._packed[-1])
        self._steps, self._return = self._steps + 1, self._return + reward
        if over := self._steps == self._environment.horizon:
            self.returns.append(self._return)
            self.finished_at_s.append(time.process_time())
        self.plant_s += time.process_time() - began_s
        return self._packed[self._seen], reward * self._environment.reward_scale, False, over, {}


def peer_dqn(ours: DQN, plant: CompiledPlant, horizon: int, seed: int) -> Any:
    return sb3.DQN(
        "MlpPolicy",
        plant,
        learning_rate=ours.learning_rate,
        buffer_size=ours.capacity,
        learning_starts=0,
        batch_size=ours.batch,
        gamma=ours.discount,
        train_freq=horizon * ours.copies,
        gradient_steps=horizon * ours.copies // ours.update_every,
        target_update_interval=ours.target_every,
        exploration_fraction=ours.explore_for,
        exploration_final_eps=ours.last_epsilon,
        max_grad_norm=ours.most_gradient,
        policy_kwargs={"net_arch": list(ours.hidden)},
        seed=seed,
    )


def peer_ppo(ours: PPO, plant: CompiledPlant, horizon: int, seed: int) -> Any:
    return sb3.PPO(
        "MlpPolicy",
        plant,
        learning_rate=ours.learning_rate,
        n_steps=horizon * ours.copies,
        batch_size=ours.batch,
        n_epochs=ours.passes,
        gamma=ours.discount,
        gae_lambda=ours.trace,
        clip_range=ours.clip,
        normalize_advantage=True,
        ent_coef=ours.entropy_weight,
        vf_coef=ours.value_weight,
        max_grad_norm=ours.most_gradient,
        policy_kwargs={"net_arch": list(ours.hidden), "activation_fn": torch.nn.ReLU},
        seed=seed,
    )


class Timed(NamedTuple):
    returns: Array  # [episode]
    finished_at_s: Array  # [episode] since training began
    aside_s: float  # ours: compiling, before that. The peer's: inside the plant, during it

    def seconds_to(self, reward: float) -> float:
        reached = running_mean(self.returns)[WINDOW - 1 :] >= reward
        return float(self.finished_at_s[WINDOW - 1 + reached.argmax()])


def time_ours(learner: Any, environment: Environment, episodes: int, seed: int) -> Timed:
    jax.clear_caches()
    began_s = time.process_time()
    train(learner, environment, episodes, seed)
    checkpoints = [(0.0, time.process_time())]
    trained = train(
        learner,
        environment,
        episodes,
        seed,
        progress=lambda share: checkpoints.append((share, time.process_time())),
    )
    shares, at_s = np.transpose(checkpoints)
    finished_at_s = np.interp(np.arange(1, episodes + 1) / episodes, shares, at_s - at_s[0])
    return Timed(trained.returns, finished_at_s, at_s[0] - began_s - finished_at_s[-1])


def time_peer(
    make: Callable[..., Any], learner: Any, environment: Environment, episodes: int, seed: int
) -> Timed:
    plant = CompiledPlant(environment)
    model = make(learner, plant, environment.horizon, seed)
    began_s = time.process_time()
    model.learn(episodes * environment.horizon)
    return Timed(np.array(plant.returns), np.array(plant.finished_at_s) - began_s, plant.plant_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=battery_room.EPISODES)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)
    start = datetime(2021, 1, 1, tzinfo=bare_plant(battery_room.KIND).book.site.site.timezone)
    environment = battery_room.environment(battery_room.split(generate(start, 365)), battery_room.Reward())
    steps, columns = given.episodes * environment.horizon, {}
    for name, make in ("DQN", peer_dqn), ("PPO", peer_ppo):
        ours = time_ours(LEARNERS[name], environment, given.episodes, given.seed)
        peer = time_peer(make, LEARNERS[name], environment, given.episodes, given.seed)
        our_s, peer_s = ours.finished_at_s[-1], peer.finished_at_s[-1]
        both_reach = min(running_mean(each.returns)[WINDOW - 1 :].max() for each in (ours, peer))
        columns[name] = {
            "Steps a second, Airwarden": f"{steps / our_s:,.0f}",
            "Steps a second, Stable-Baselines3": f"{steps / peer_s:,.0f}",
            "Ratio": f"**{peer_s / our_s:.1f}**",
            "Ratio, with the plant free to Stable-Baselines3": f"{(peer_s - peer.aside_s) / our_s:.1f}",
            "Compiling, once in a process": f"{ours.aside_s:.1f} s",
            "Ratio for a single run, with compiling": f"{peer_s / (our_s + ours.aside_s):.1f}",
            "Final reward a day, Airwarden and Stable-Baselines3": " and ".join(
                f"{running_mean(each.returns)[-1]:,.0f}" for each in (ours, peer)
            ),
            "Best reward a day that both reach": f"{both_reach:,.0f}",
            "Time to reach it, Airwarden, without compiling": f"{ours.seconds_to(both_reach):.1f} s",
            "Time to reach it, Stable-Baselines3": f"{peer.seconds_to(both_reach):.1f} s",
        }
    rows = [[figure, *(column[figure] for column in columns.values())] for figure in columns["DQN"]]
    publish("papers.md", "speed", ["", *columns], rows)


if __name__ == "__main__":
    main()
