from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from models.learners import LEARNERS
from models.learners.dqn import DQN
from models.learners.environment import Environment, Episodes
from models.learners.network import forward
from models.learners.on_policy import Experience, log_chances
from models.learners.replay import transitions
from models.learners.training import train
from models.learners.trpo import TRPO

# Three doors in a row. The right key goes on, and the last door pays 1. A wrong key pays 0.1 at once and
# goes back to the start, so the best play has to pass up every quick reward.
KEYS = np.array([2, 0, 1])
DOORS = np.eye(3, dtype=np.float32)
DISCOUNT = 0.9


def start(world, key):
    return jnp.int32(0), jnp.asarray(DOORS[0])


def try_key(world, door, action, key):
    opens = action == jnp.asarray(KEYS)[door]
    after = jnp.where(opens, (door + 1) % 3, 0)
    return after, jnp.asarray(DOORS)[after], jnp.where(opens, 1.0 * (door == 2), 0.1)


CORRIDOR = Environment(start, try_key, actions=3, horizon=24)


def small(name):
    learner = replace(LEARNERS[name], hidden=(16,), discount=DISCOUNT, learning_rate=0.005)
    return replace(learner, target_every=100, capacity=2000) if isinstance(learner, DQN) else learner


def true_q_values():
    q = np.zeros((3, 3))
    for _ in range(300):
        value = q.max(1)
        q[:] = 0.1 + DISCOUNT * value[0]
        q[range(3), KEYS] = np.array([0, 0, 1]) + DISCOUNT * np.roll(value, -1)
    return q


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_finds_the_known_optimum(name):
    trained = train(small(name), CORRIDOR, episodes=800, seed=0)
    scores = np.asarray(forward(trained.layers, DOORS))
    assert scores.argmax(1).tolist() == true_q_values().argmax(1).tolist() == KEYS.tolist()
    assert trained.returns[-40:].mean() > 7  # of 8, while still exploring
    if "DQN" in name:
        assert scores == pytest.approx(true_q_values(), abs=0.02)


def test_the_seed_decides_the_network():
    first, again, other = (train(small("DQN"), CORRIDOR, 800, seed).layers[0][0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_judge_keeps_the_best_checkpoint_and_not_the_last():
    shown = []

    def judge(layers):
        shown.append(np.array(layers[0][0]))
        return -abs(len(shown) - 4)

    trained = train(small("DQN"), CORRIDOR, 800, 0, judge)
    assert np.array_equal(trained.layers[0][0], shown[3])
    assert not np.array_equal(shown[3], shown[-1])


@pytest.mark.parametrize(("ends", "discounts"), [(False, [0.25, 0.25, 0.5]), (True, [0.25, 0, 0])])
def test_n_step_returns_stop_at_the_end_of_the_episode(ends, discounts):
    played = Episodes(np.arange(4.0).reshape(4, 1, 1), np.zeros((3, 1), int), np.array([[1.0], [2], [4]]))
    made = transitions(played, discount=0.5, n_step=2, ends=ends)
    assert made.reward.tolist() == [2, 4, 4]
    assert made.after.ravel().tolist() == [2, 3, 3]
    assert made.discount.tolist() == discounts


def test_trpo_steps_to_the_edge_of_its_trust_region_and_no_further():
    policy = [(np.zeros((3, 3), np.float32), np.zeros(3, np.float32))]
    experience = Experience(DOORS, KEYS, np.log([1 / 3] * 3), np.array([1.0, -1, 1]), np.zeros(3))
    after = np.asarray(log_chances(jax.jit(TRPO(damping=1e-3).step)(policy, experience), DOORS))
    assert 0.002 < (np.log(1 / 3) - after).mean() <= 0.01
    assert (after[range(3), KEYS] > np.log(1 / 3)).tolist() == [True, False, True]
