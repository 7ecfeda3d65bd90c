"""Whether to use a policy that was trained on a fitted room."""

from statistics import fmean
from typing import NamedTuple

import numpy as np
from rich.table import Table

from controller.core import Array
from controller.figures import number, percent
from controller.site import Site
from models.fit.saving import Replay
from models.fit.showing import new_table

POLICY, RULES = 0, 1  # their places in the replay
WINS_SHARE, LEAST_GAIN, SMALL_GAIN = 0.75, 0.0025, 0.03
MOST_OUTSIDE, OUTSIDE_SLACK = 0.005, 0.001


class Recommendation(NamedTuple):
    use: bool
    words: str


def recommend(site: Site, replay: Replay) -> Recommendation:
    policy, rules = replay.scores[POLICY], replay.scores[RULES]
    instead = 'Keep policy = "rules". More weeks of log, from other seasons, may change that.'
    warnings, only_it_holds = [], []
    for limit in policy[0].outside:
        its, theirs = (fmean(score.outside[limit] for score in each) for each in (policy, rules))
        against = f"{percent(its)} of the time, against {percent(theirs)} under `rules`"
        if its > max(MOST_OUTSIDE, theirs + OUTSIDE_SLACK):
            return Recommendation(False, f"The policy leaves the {limit} limit {against}. {instead}")
        if its > MOST_OUTSIDE:
            warnings.append(f"It leaves the {limit} limit {against}.")
        elif theirs > 2 * MOST_OUTSIDE:
            only_it_holds.append(
                f"It holds the {limit} limit, which `rules` leaves {percent(theirs)} of the time."
            )

    each = gains(replay)
    gain, wins = number(100 * each.mean()), f"{(each > 0).sum()} of the {len(each)} plants that fit the log"
    cheaper = each.mean() >= LEAST_GAIN and (each > 0).mean() >= WINS_SHARE
    if not (cheaper or only_it_holds):
        how = f"it gains {gain} % on average, and wins in {wins}"
        return Recommendation(False, f"The policy does not clearly beat `rules`: {how}. {instead}")
    saving, of = replay.outlook(POLICY), "energy" if policy[0].mean_cost == policy[0].mean_kw else "cost"

    counting = ", counting dust at its `dust_weight`" if policy[0].exposure else ""
    if site.objective.cell_temperature_weight and not counting:
        counting = ", counting cell temperature at its weight"
    words = [
        *only_it_holds,
        f"It beats `rules` in {wins}, by {gain} % on average{counting}."
        if cheaper
        else f"It is no cheaper to run than `rules`: the gain is {gain} % on average{counting}.",
    ]
    dearer = fmean(its.mean_cost - theirs.mean_cost for its, theirs in zip(policy, rules, strict=True))
    if cheaper and dearer > 0:
        share = dearer / max(abs(fmean(score.mean_cost for score in rules)), 1e-9)
        words.append(f"For that, its {of} is {percent(share)} above that of `rules`.")
    if each.mean() < SMALL_GAIN and not only_it_holds:
        words.append("That is little: `rules` would serve nearly as well.")
    words.append(
        f"In weeks like those logged, it should save {number(saving.low)} to {number(saving.high)} % of the "
        f"logged controller's {of}."
    )
    if saving.low < 0:
        words.append("So it may well use more than that controller does.")
    words += [*warnings, *replay.side_effects(POLICY), "This is simulated: a trial on site would measure it."]
    return Recommendation(True, " ".join(words))


def gains(replay: Replay) -> Array:
    """[plant] the policy's gain over `rules`, as a share of what `rules` costs to run."""
    return np.array([its.gain_over(theirs) for its, theirs in zip(*replay.scores, strict=True)])


def replay_table(replay: Replay) -> Table:
    dusty, best = replay.logged_exposure is not None, replay.scores[RULES][0]
    priced = best.mean_cost != best.mean_kw
    table = new_table(
        f"Simulated on {replay.days} logged days, in the best fit",
        *("Controller", "Mean kW", *["Cost a day"] * priced, *["Dust"] * dusty),
        *("Outside a limit", "Starts a day", "Overridden"),
    )

    def used(kw: float, cost_per_h: float, exposure: float | None) -> list[str]:
        return [number(kw, 2), *[number(24 * cost_per_h, 2)] * priced, *[number(exposure)] * dusty]

    logged = used(replay.logged_kw[0], replay.logged_costs[0].mean(), replay.logged_exposure)
    table.add_row("as logged", *logged)
    for name, place in {"rules": RULES, "new policy": POLICY}.items():
        score = replay.scores[place][0]
        table.add_row(
            name,
            *used(score.mean_kw, score.mean_cost, score.exposure),
            percent(max(score.outside.values(), default=0)),
            number(score.starts_a_day, 0),
            percent(score.overridden),
        )
    return table
