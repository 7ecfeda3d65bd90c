"""Policy search through the supervisor: clipped policy gradients, from rooms that are compared with twins.

What a room costs is nearly all weather, and one decision moves it by a few watt-hours. So rooms run in sets
that share a plant, the weather and the sensors' noise, and differ only in the modes that they try. Both the
policy and its critic learn from the differences inside a set, where all that they share has cancelled.

Most of a decision's cost comes back later, as heat or water that need not be moved again. So the critic puts
a price on each part of the plant's true state, and values a room by what it holds more of than its twins.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax

from controller.core import Array
from controller.core.policy_monitor import FIRST_SUSPENSION_S, MOST_BREACH_S, MOST_STARTS
from models.learners.network import Layers, descend, forward, new_layers, of_action, shuffled
from models.learners.on_policy import Networks
from models.rollout import at
from models.training.environment import Arrays, Episode, SiteEnvironment, true_state

FORESIGHT_MINUTES = np.array([60, 180, 300, 540])
VALUE_SCALE, CLIP, GAIN_WEIGHT, VALUE_WEIGHT = 2.0, 0.2, 3.0, 0.2
NEW_PLANT_SHARE = 0.2  # of the sets, in each round


class SearchState(NamedTuple):
    episodes: Episode  # [room], a set's twins side by side
    networks: Networks
    moments: Any


class TwinSamples(NamedTuple):
    """Each field is [decision of a set, twin, ...]."""

    known: Array  # the policy's inputs, then what only the critic is told
    surplus: Array  # the true state less the set's mean
    mode: Array
    log_chance: Array
    advantage: Array
    worth: Array


@dataclass(frozen=True)
class Search:
    NAME = "policy search"

    rounds: int = 500
    sets: int = 32
    twins: int = 8
    decisions: int = 32  # by each room in a round
    policy_hidden: tuple[int, ...] = (48, 48)
    critic_hidden: tuple[int, ...] = (64, 64)
    discount: float = 1.0  # cooling early pays back hours later, and by so little that any discount hides it
    trace: float = 0.85  # λ of generalised advantage estimation
    learning_rate: float = 3e-3
    passes: int = 2
    batch: int = 128  # sets
    # The reward for keeping choices open. With less, the policy soon settles for leaving all to the rules.
    first_temperature: float = 0.3
    last_temperature: float = 0.01

    def with_effort(self, effort: float) -> Self:
        return replace(self, rounds=max(1, round(effort * self.rounds)))

    def train(self, env: SiteEnvironment, seed: int, progress: Callable[[float], object]) -> Layers:
        first_key, key = jax.random.split(jax.random.key(seed))
        # Through NumPy, every array gets the exact type that a round returns, so that it is compiled once.
        state = jax.tree.map(np.asarray, jax.jit(partial(self._start, env))(env.arrays, first_key))
        improve = jax.jit(partial(self._improve, env))
        for done in range(self.rounds):
            state = improve(env.arrays, state, jax.random.fold_in(key, done), done / self.rounds)
            state = jax.tree.map(np.asarray, state)
            progress((done + 1) / self.rounds)
        return _for_modes(env, state.networks.policy)

    def _start(self, env: SiteEnvironment, arrays: Arrays, key: Array) -> SearchState:
        room_key, policy_key, critic_key = jax.random.split(key, 3)
        keys = jnp.repeat(jax.random.split(room_key, self.sets), self.twins)
        episodes = jax.vmap(env.reset, (None, 0))(arrays, keys)
        levels = env.book.equipment.step_level
        policy = new_layers(policy_key, [len(env.features), *self.policy_hidden, len(levels)], 0.01)
        policy[-1] = (policy[-1][0], jnp.asarray(-1.5 * levels))  # it starts out reluctant to run anything
        sizes = [_known(env, arrays, at(episodes, 0)).size, *self.critic_hidden, 1 + len(env.state_step)]
        networks = Networks(policy, new_layers(critic_key, sizes, 0.1))
        return SearchState(episodes, networks, self._optimiser(0.0).init(networks))

    def _improve(
        self, env: SiteEnvironment, arrays: Arrays, last: SearchState, key: Array, spent: Array
    ) -> SearchState:
        try_key, order_key, plant_key = jax.random.split(key, 3)
        episodes, samples = self._sample(env, arrays, last, try_key)
        temperature = self.first_temperature * (self.last_temperature / self.first_temperature) ** spent

        def loss(networks: Networks, batch: TwinSamples) -> Array:
            logs = _log_chances(env, networks.policy, batch.known.reshape(-1, batch.known.shape[-1]))
            ratio = jnp.exp(of_action(logs, batch.mode.ravel()) - batch.log_chance.ravel())
            advantage = batch.advantage.ravel()
            gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
            entropy = -(jnp.exp(logs) * logs).sum(-1)
            missed = _beside_twins(_value(networks, batch.known, batch.surplus) - batch.worth)
            error = optax.huber_loss(missed, delta=2.0)
            return VALUE_WEIGHT * error.mean() - GAIN_WEIGHT * (gain + temperature * entropy).mean()

        batches = shuffled(order_key, samples, self.passes, self.batch)
        learned = descend(self._optimiser(spent), loss, last.networks, last.moments, batches)
        # A set keeps its state when it moves to another plant, so that no round is spent on settling.
        drawn = jax.random.uniform(plant_key, (self.sets,)).repeat(self.twins) / NEW_PLANT_SHARE
        plants = jnp.where(drawn < 1, (drawn * len(arrays.traits)).astype(int), episodes.plant)
        return SearchState(episodes._replace(plant=plants), *learned)

    def _sample(
        self, env: SiteEnvironment, arrays: Arrays, last: SearchState, key: Array
    ) -> tuple[Episode, TwinSamples]:
        up_to = np.triu(np.ones((len(env.book.equipment.modes),) * 2))[:, :-1]

        def look(episodes: Episode) -> tuple[Array, Array]:
            held = jax.vmap(true_state)(episodes).reshape(self.sets, self.twins, -1) / (4 * env.state_step)
            surplus = _beside_twins(held).reshape(self.sets * self.twins, -1)
            return jax.vmap(partial(_known, env, arrays))(episodes), surplus

        def decide(episodes: Episode, draw: Array) -> tuple[Episode, tuple[Array, ...]]:
            known, surplus = look(episodes)
            logs = _log_chances(env, last.networks.policy, known)
            mode = (jnp.exp(logs) @ up_to < draw[:, None]).sum(axis=1)
            episodes, reward = jax.vmap(partial(env.step, arrays))(episodes, mode)
            return episodes, (known, surplus, mode, of_action(logs, mode), reward)

        def back(later: Array, surprise: Array) -> tuple[Array, Array]:
            advantage = surprise + self.discount * self.trace * later
            return advantage, advantage

        draws = jax.random.uniform(key, (self.decisions, self.sets * self.twins))
        episodes, (known, surplus, mode, log_chance, reward) = jax.lax.scan(decide, last.episodes, draws)
        value = jnp.vstack([_value(last.networks, known, surplus), _value(last.networks, *look(episodes))])
        surprise = reward + self.discount * value[1:] - value[:-1]
        advantage = jax.lax.scan(back, jnp.zeros_like(reward[0]), surprise, reverse=True)[1]
        fields = known, surplus, mode, log_chance, advantage, advantage + value[:-1]
        samples = TwinSamples(*(field.reshape(-1, self.twins, *field.shape[2:]) for field in fields))
        return episodes, samples._replace(advantage=_beside_twins(samples.advantage))

    def _optimiser(self, spent: Array) -> optax.GradientTransformation:
        return optax.chain(optax.clip_by_global_norm(1.0), optax.adam(self.learning_rate * (1.02 - spent)))


# Dust answers within the hour, and the modes differ by a smaller share of what such a site draws.
DUST_SEARCH = Search(
    rounds=450,
    sets=64,
    twins=4,
    discount=0.998,
    trace=0.25,
    learning_rate=6e-3,
    batch=256,
    first_temperature=0.1,
    last_temperature=0.004,
)


def _known(env: SiteEnvironment, arrays: Arrays, episode: Episode) -> Array:
    """The critic is never deployed, so it may know the plant, the policy monitor and what is coming."""
    monitor, now = episode.room.memory.monitor, episode.room.now.weather
    coming = at(arrays.weather, (episode.minute + FORESIGHT_MINUTES) % arrays.weather.minutes)
    suspended = jnp.minimum(monitor.suspended_s / FIRST_SUSPENSION_S, 2)
    load = abs(coming.battery_power) / (env.most_load_kw / 2)
    return jnp.concatenate(
        [
            env.observation(arrays, episode),
            (true_state(episode) - env.usual_state) / env.state_spread,
            arrays.traits[episode.plant],
            jnp.array([2 * monitor.starts / MOST_STARTS, 2 * monitor.breach_s / MOST_BREACH_S, suspended]),
            (coming.outdoor_temperature - now.outdoor_temperature) / 5,
            *([] if env.kpi.plant.DUSTY else [load]),
        ]
    )


def _for_modes(env: SiteEnvironment, policy: Layers) -> Layers:
    """The policy scores each level of each bank, and a mode's score is the sum over its levels."""
    *hidden, (weights, biases) = policy
    stands_at = env.book.equipment.stands_at.astype(np.float32)
    return [*hidden, (weights @ stands_at, biases @ stands_at)]


def _log_chances(env: SiteEnvironment, policy: Layers, known: Array) -> Array:
    by_step = forward(policy, known[:, : len(env.features)])
    return jax.nn.log_softmax(by_step @ env.book.equipment.stands_at.astype(np.float32))


def _value(networks: Networks, known: Array, surplus: Array) -> Array:
    heads = forward(networks.value, known.reshape(-1, known.shape[-1])).reshape(*known.shape[:-1], -1)
    return VALUE_SCALE * (heads[..., 0] + (heads[..., 1:] * surplus).sum(axis=-1))


def _beside_twins(values: Array) -> Array:
    return values - values.mean(axis=1, keepdims=True)
