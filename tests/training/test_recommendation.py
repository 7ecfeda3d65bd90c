import numpy as np
import pytest

from controller.site import EXAMPLES, load_site
from models.fit.saving import Replay
from models.training.recommendation import recommend, replay_table
from simulators.kpi import Kpis


def verdict(policy_kw, kind="battery-room", outside=0.0, pm10=30.0, logged_kw=(3.0,) * 4, rules_outside=0):
    def scores(each_kw, outside, pm10):
        return [
            Kpis(28, kw, kw, kw + 2.2 * pm10, {"temperature": outside}, 0, 20, pm10, 10, 0, 0.1)
            for kw in each_kw
        ]

    logged = np.array(logged_kw)
    both = [scores(policy_kw, outside, pm10), scores([2.0] * 4, rules_outside, 30)]
    costs = [np.outer([score.mean_cost for score in each], np.ones(28)) for each in both]
    replay = Replay(logged, np.outer(logged, np.ones(28)), {}, 0.01, both, costs)
    return recommend(load_site(EXAMPLES / f"{kind}.toml"), replay)


def test_a_policy_that_beats_the_rules_gets_a_range_around_its_saving():
    use, words = verdict([1.8] * 4)
    assert use
    assert "38.8 to 41.2 %" in words


def test_an_uncertain_saving_widens_the_range_and_is_no_reason_to_decline():
    use, words = verdict([1.8] * 4, logged_kw=[2.5, 3, 3.5, 4])
    assert use
    assert "34.0 to 54.6 %" in words


def test_a_dearer_policy_is_worth_using_where_only_it_holds_a_limit():
    use, words = verdict([2.05] * 4, outside=0.004, rules_outside=0.07)
    assert use
    assert "holds the temperature limit, which `rules` leaves 7.0 % of the time" in words
    assert "no cheaper to run than `rules`: the gain is −2.5 %" in words
    assert not verdict([2.05] * 4, outside=0.004, rules_outside=0.006).use
    assert not verdict([2.05] * 4, outside=0.03, rules_outside=0.07).use


def test_a_gain_that_is_bought_with_more_energy_says_how_much():
    use, words = verdict([2.2] * 4, kind="station", pm10=29.0)
    assert use
    assert "its energy is 10.0 % above that of `rules`" in words
    assert "above that of" not in verdict([1.8] * 4).words


def test_the_table_has_the_cost_where_there_are_prices():
    def costs(price):
        score = Kpis(28, 2.0, 2.0 * price, 2.0 * price, {}, 0, 0, 0, 10, 0, 0.1)
        replay = Replay(np.array([3.0]), np.full((1, 28), 3.0 * price), {}, 0.01, [[score]] * 2, [])
        return {column.header: [*column.cells] for column in replay_table(replay).columns}.get("Cost a day")

    assert (costs(1.0), costs(0.25)) == (None, ["18.00", "12.00", "12.00"])


def test_a_loss_that_the_total_allows_is_warned_of():
    assert "may well use more" in verdict([1.8] * 4, logged_kw=[1.82] * 4).words


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"policy_kw": [2.1] * 4}, "does not clearly beat"),
        ({"policy_kw": [1.8, 1.8, 2.01, 2.01]}, "wins in 2 of the 4"),
        ({"policy_kw": [1.5] * 4, "outside": 0.02}, "leaves the temperature limit"),
        ({"policy_kw": [1.5] * 4, "kind": "station", "pm10": 31.0}, "does not clearly beat"),
    ],
)
def test_any_other_is_turned_down_with_the_reason(given, why):
    use, words = verdict(**given)
    assert not use
    assert why in words


def test_a_limit_that_both_leave_is_told_with_both_shares_and_no_cause():
    use, words = verdict([1.8] * 4, outside=0.015, rules_outside=0.19)
    assert use
    assert "leaves the temperature limit 1.5 % of the time, against 19.0 % under `rules`." in words
    assert "large enough" not in words
