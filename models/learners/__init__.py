"""The battery-room paper's six learners. Each is a frozen set of settings, by default the published ones.

`training.train` runs any of them on any `environment.Environment`.
"""

from models.learners.dqn import DQN
from models.learners.policy_gradient import PolicyGradient
from models.learners.ppo import PPO
from models.learners.training import Learner
from models.learners.trpo import TRPO

LEARNERS: dict[str, Learner] = {
    "DQN": DQN(),
    "Double DQN": DQN(double=True),
    "Dueling DQN": DQN(dueling=True),
    "PG": PolicyGradient(),
    "PPO": PPO(),
    "TRPO": TRPO(),
}
