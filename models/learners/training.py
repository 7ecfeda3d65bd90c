"""The loop round any learner. It is compiled whole, and comes back to Python only at checkpoints."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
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
    marks: list[float]  # the judge's, at each checkpoint


def train(
    learner: Learner,
    environment: Environment,
    episodes: int,
    seed: int,
    judge: Callable[[Layers], float] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Trained:
    """Returns the last network or, given a `judge`, the checkpoint that it marks highest."""
    first_key, key = jax.random.split(jax.random.key(seed))
    state = _start(learner, environment, first_key)
    rounds = math.ceil(episodes / learner.copies)
    stride = math.ceil(rounds / CHECKPOINTS)
    returns, marks, best = [], [], -math.inf
    for first in range(0, rounds, stride):
        count = min(stride, rounds - first)
        state, layers, earned = _rounds(learner, stride, environment, state, key, first, count, rounds)
        returns.append(np.asarray(earned)[:count].ravel())
        if judge:
            marks.append(float(judge(layers)))
        if not judge or not first or marks[-1] > best:
            kept, best = jax.tree.map(np.array, layers), max([best, *marks[-1:]])
        if progress:
            progress((first + count) / rounds)
    return Trained(kept, np.concatenate(returns)[:episodes], marks)


@partial(jax.jit, static_argnums=0)
def _start(learner: Learner, environment: Environment, key: Array) -> Any:
    return learner.start(environment, key)


@partial(jax.jit, static_argnums=(0, 1), donate_argnames="state")
def _rounds(
    learner: Learner,
    most: int,
    environment: Environment,
    state: Any,
    key: Array,
    first: int,
    count: int,
    of: int,
) -> tuple[Any, Layers, Array]:
    def one_round(place: Array, carry: tuple[Any, Array]) -> tuple[Any, Array]:
        (state, returns), number = carry, first + place
        state, played = learner.improve(environment, state, jax.random.fold_in(key, number), number / of)
        return state, returns.at[place].set(played.reward.sum(0) / environment.reward_scale)

    state, returns = jax.lax.fori_loop(0, count, one_round, (state, jax.numpy.zeros((most, learner.copies))))
    return state, learner.policy(state), returns
