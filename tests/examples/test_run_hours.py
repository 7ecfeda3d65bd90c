import random
from collections import Counter
from datetime import timedelta

from controller import Controller
from controller.site import EXAMPLES, load_site
from tests.core.rooms import CALM, MONDAY


def test_a_year_of_uneven_demand_leaves_each_groups_run_hours_within_five_per_cent():
    controller, rng, hours = (
        Controller(load_site(EXAMPLES / "drive-station.toml")),
        random.Random(0),
        Counter(),
    )
    for hour in range(0, 8760, 2):
        wish = {"blowers": rng.choice([0, 2, 3, 4, 7]), "air_conditioners": rng.choice([0, 0, 1, 2])}
        levels = controller.step(MONDAY + timedelta(hours=hour), CALM, propose=wish).levels
        hours.update({unit: 2 * (level > 0) for unit, level in levels.items()})
    for bank in controller.book.equipment.banks:
        each = [hours[unit] for unit in bank.units]
        assert 1000 < max(each) <= 1.05 * min(each)
