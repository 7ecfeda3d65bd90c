"""The loop round any learner. It is compiled whole, and comes back to Python only at checkpoints."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from controller.core import Array
from models.learners.environment import Environment, Episodes
from models.learners.network import Layers

CHECKPOINTS = 20


class Learner(Protocol):
    @property
    def copies(self) -> int:
        """How many episodes it plays, side by side, in a round."""

    def start(self, environment: Environment, key: Array) -> Any:
        """Its state before any learning."""

    def improve(self, environment: Environment, state: Any, key: Array, spent: Array) -> tuple[Any, Episodes]:
        """One round of playing and learning. `spent` is the share of the training that has passed."""

    def policy(self, state: Any) -> Layers:
        """A plain network that scores the best action highest."""


class Trained(NamedTuple):
    layers: Layers
    returns: Array  # [episode] while learning, so with exploration
    lowest: Array  # [input] of all that it observed
    highest: Array
    marks: list[float]  # the judge's, at each checkpoint


class _Loop(NamedTuple):
    state: Any
    returns: Array  # [round, copy]
    lowest: Array
    highest: Array


def train(
    learner: Learner,
    environment: Environment,
    episodes: int,
    seed: int,
    judge: Callable[[Layers], float] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Trained:
    """Returns the last network or, given a `judge`, the checkpoint that it marks highest."""
    environment = jax.device_put(environment)
    first_key, key = jax.random.split(jax.random.key(seed))
    rounds = math.ceil(episodes / learner.copies)
    stride = math.ceil(rounds / CHECKPOINTS)
    loop = _start(learner, rounds, environment, first_key)
    checkpoints, marks = [], []
    for first in range(0, rounds, stride):
        last = min(first + stride, rounds)
        loop, layers = _advance(learner, environment, loop, key, first, last)
        checkpoints.append(jax.tree.map(np.array, layers))
        if judge:
            marks.append(float(judge(layers)))
        if progress:
            progress(last / rounds)
    kept = checkpoints[np.nan_to_num(marks, nan=-np.inf).argmax() if judge else -1]
    returns = np.array(loop.returns).ravel()[:episodes]
    return Trained(kept, returns, np.array(loop.lowest), np.array(loop.highest), marks)


@partial(jax.jit, static_argnums=(0, 1))
def _start(learner: Learner, rounds: int, environment: Environment, key: Array) -> _Loop:
    unseen = jnp.full(environment.inputs, jnp.inf, jnp.float32)
    return _Loop(learner.start(environment, key), jnp.zeros((rounds, learner.copies)), unseen, -unseen)


@partial(jax.jit, static_argnums=0, donate_argnames="loop")
def _advance(
    learner: Learner, environment: Environment, loop: _Loop, key: Array, first: int, last: int
) -> tuple[_Loop, Layers]:
    def one_round(number: Array, loop: _Loop) -> _Loop:
        spent = number / len(loop.returns)
        state, played = learner.improve(environment, loop.state, jax.random.fold_in(key, number), spent)
        return _Loop(
            state,
            loop.returns.at[number].set(played.reward.sum(0) / environment.reward_scale),
            jnp.minimum(loop.lowest, played.observation.min((0, 1))),
            jnp.maximum(loop.highest, played.observation.max((0, 1))),
        )

    loop = jax.lax.fori_loop(first, last, one_round, loop)
    return loop, learner.policy(loop.state)
