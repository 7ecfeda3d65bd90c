"""`rules` and hostile policies on the EnergyPlus plants: `python -m benchmarks.hostile_referee REFEREE`."""

import sys
from pathlib import Path

from benchmarks import referees
from benchmarks.hostile import hostile_policies
from benchmarks.manual import publish
from controller import Controller

DECISIONS_A_WEEK = 7 * 96


def supervised(site, proposals=None):
    """A maker of controls. Without `proposals`, `rules` proposes."""

    def new():
        controller = Controller.from_file(site)
        minutes = iter(() if proposals is None else proposals.repeat(15, axis=0))

        def control(now, readings, forecasts=None):
            levels = next(minutes, None)
            propose = None if levels is None else controller.book.equipment.unit_levels(levels)
            return controller.step(now, readings, propose=propose).levels

        return control

    return new


def most_outside(scores, dust):
    return max(
        (share, key.removesuffix("_out_percent"), name)
        for name, score in scores.items()
        for key, share in score.items()
        if key.endswith("_out_percent") and key.startswith("pm") == dust
    )


def rows(referee):
    by_rules = {"rules": referee.score(supervised(referee.site))}
    equipment = Controller.from_file(referee.site).book.equipment
    policies = hostile_policies(equipment, DECISIONS_A_WEEK + 1)
    hostile = {
        name: referee.score(supervised(referee.site, each))
        for name, each in policies.items()
        if name != "NaN"
    }
    worst = "{:.2f} % ({}, {})".format(*most_outside(hostile, dust=False))
    if "exposure" in by_rules["rules"]:
        worst += f"; dust {most_outside(hostile, dust=True)[0]:.2f} %"
    missed = sum(
        score["early_starts_per_day"] + score.get("service_minutes_without_fan", 0)
        for score in (hostile | by_rules).values()
    )
    return [referee.name, f"{most_outside(by_rules, dust=False)[0]:.2f} %", worst, f"{missed:g}"]


def main():
    folder = Path(sys.argv[1])
    table = [rows(referee) for referee in referees.battery_rooms(folder)]
    table.append(rows(referees.station(folder.with_name(f"{folder.name}-station"))))
    header = ["Plant", "`rules` outside a limit", "Worst hostile policy"]
    publish(
        "results.md", "hostile-referee", [*header, "Early starts and minutes without required air"], table
    )


if __name__ == "__main__":
    main()
