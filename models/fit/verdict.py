"""Whether to use a policy that was trained on a fitted room."""

from typing import NamedTuple

import numpy as np

from controller.core.timetable import prices
from controller.evidence.figures import number, percent
from controller.site import Site
from models.fit.saving import Replay
from simulators.scoring import Score

POLICY, RULES = 0, 1  # their places in the replay
WINS_SHARE, LEAST_GAIN = 0.75, 0.005
MOST_OUTSIDE, OUTSIDE_SLACK = 0.005, 0.001


class Verdict(NamedTuple):
    use: bool
    words: str


def judge(site: Site, replay: Replay) -> Verdict:
    policy, rules = replay.scores[POLICY], replay.scores[RULES]
    instead = 'Keep policy = "rules". More weeks of log, from other seasons, may change that.'
    for limit in policy[0].outside:
        its, theirs = (np.mean([score.outside[limit] for score in each]) for each in (policy, rules))
        if its > max(MOST_OUTSIDE, theirs + OUTSIDE_SLACK):
            against = f"{percent(its)} of the time, against {percent(theirs)} under `rules`"
            return Verdict(False, f"The policy leaves the {limit} limit {against}. {instead}")

    gains = np.array([_gain(site, *pair) for pair in zip(policy, rules, strict=True)])
    wins = f"{(gains > 0).sum()} of the {len(gains)} plants that fit the log"
    if gains.mean() < LEAST_GAIN or (gains > 0).mean() < WINS_SHARE:
        gain = f"it gains {number(100 * gains.mean())} % on average, and wins in {wins}"
        return Verdict(False, f"The policy does not clearly beat `rules`: {gain}. {instead}")
    if wide := replay.too_wide(POLICY):
        return Verdict(False, wide)

    saving, of = replay.saving(POLICY), "cost" if site.tariff else "energy"
    counting = ", counting dust at its `dust_weight`" if site.site.kind == "station" else ""
    words = [
        f"It beats `rules` in {wins}, by {number(100 * gains.mean())} % on average{counting}.",
        f"On days like those logged, it should save {number(saving.low)} to {number(saving.high)} % of the "
        f"logged controller's {of}.",
        *["So it may well use more than that controller does."] * (saving.low < 0),
        *replay.side_effects(POLICY),
        "This is simulated: run it in shadow, then as a trial, to measure it.",
    ]
    return Verdict(True, " ".join(words))


def _gain(site: Site, policy: Score, rules: Score) -> float:
    """As a share of what `rules` costs to run."""
    price = float(prices(site).mean())
    dust = site.objective.dust_weight * (rules.exposure - policy.exposure) * price
    return (rules.mean_cost - policy.mean_cost + dust) / max(rules.mean_cost, 1e-9)
