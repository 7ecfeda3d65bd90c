"""Whether to use a policy that was trained on a fitted room."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.core.timetable import prices
from controller.figures import number, percent
from controller.site import Site
from models.fit.saving import WIDEST_POINTS, Replay, too_wide

POLICY, RULES = 0, 1  # their places in the replay
WINS_SHARE, LEAST_GAIN, SMALL_GAIN = 0.75, 0.0025, 0.03
MOST_OUTSIDE, OUTSIDE_SLACK = 0.005, 0.001


class Verdict(NamedTuple):
    use: bool
    words: str


def judge(site: Site, replay: Replay) -> Verdict:
    policy, rules = replay.scores[POLICY], replay.scores[RULES]
    instead = 'Keep policy = "rules". More weeks of log, from other seasons, may change that.'
    warnings, only_it_holds = [], []
    for limit in policy[0].outside:
        its, theirs = (fmean(score.outside[limit] for score in each) for each in (policy, rules))
        if its > max(MOST_OUTSIDE, theirs + OUTSIDE_SLACK):
            against = f"{percent(its)} of the time, against {percent(theirs)} under `rules`"
            return Verdict(False, f"The policy leaves the {limit} limit {against}. {instead}")
        if its > MOST_OUTSIDE:
            warnings.append(
                f"The room leaves its {limit} limit {percent(its)} of the time, as it does under `rules`: "
                "check that the equipment is large enough."
            )
        elif theirs > 2 * MOST_OUTSIDE:
            only_it_holds.append(
                f"It holds the {limit} limit, which `rules` leaves {percent(theirs)} of the time."
            )

    each = gains(site, replay)
    gain, wins = number(100 * each.mean()), f"{(each > 0).sum()} of the {len(each)} plants that fit the log"
    cheaper = each.mean() >= LEAST_GAIN and (each > 0).mean() >= WINS_SHARE
    if not (cheaper or only_it_holds):
        how = f"it gains {gain} % on average, and wins in {wins}"
        return Verdict(False, f"The policy does not clearly beat `rules`: {how}. {instead}")
    saving, of = replay.outlook(POLICY), "cost" if site.tariff else "energy"
    if wide := too_wide(saving):
        return Verdict(False, wide)
    # However sure the fit, other weeks have other weather. That alone has moved a saving by 7 points.
    low, high = saving.best - WIDEST_POINTS / 2, min(saving.best + WIDEST_POINTS / 2, 100)

    counting = ", counting dust at its `dust_weight`" if site.site.kind == "station" else ""
    words = [
        *only_it_holds,
        f"It beats `rules` in {wins}, by {gain} % on average{counting}."
        if cheaper
        else f"It is no cheaper to run than `rules`: the gain is {gain} % on average{counting}.",
    ]
    if each.mean() < SMALL_GAIN and not only_it_holds:
        words.append("That is little: `rules` would serve nearly as well.")
    words.append(
        f"In weeks like those logged, it should save {number(low)} to {number(high)} % of the "
        f"logged controller's {of}."
    )
    if min(low, replay.saving(POLICY).low) < 0:
        words.append("So it may well use more than that controller does.")
    words += [*warnings, *replay.side_effects(POLICY), "This is simulated: a trial on site would measure it."]
    return Verdict(True, " ".join(words))


def gains(site: Site, replay: Replay) -> Array:
    """[plant] the policy's gain over `rules`, as a share of what `rules` costs to run."""
    cost, exposure = np.array([[(s.mean_cost, s.exposure) for s in each] for each in replay.scores]).T
    objective = cost + site.objective.dust_weight * prices(site).mean() * exposure
    return (objective[:, RULES] - objective[:, POLICY]) / np.maximum(cost[:, RULES], 1e-9)
