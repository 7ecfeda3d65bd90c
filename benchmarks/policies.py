"""The figures of docs/results.md.

    python -m benchmarks.policies DATA [PART ...] [--kind KIND]

DATA holds korea-2022.csv and raw/chicago-tmy3.epw.gz.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.manual import publish
from controller.core.rulebook import Rulebook
from controller.policies.policy_file import find_policy
from controller.site import EXAMPLES, Site, load_site
from models.evaluation import compare, table, time_share
from models.export import Network, read_network
from models.logs import read_weather
from models.rollout import Rollout
from simulators.baselines import baseline_for
from simulators.forecasts import forecast
from simulators.kpi import Kpis
from simulators.plants import plant_for
from simulators.timetables import on_timetable
from simulators.weather import Weather

PAGE, KINDS = "results.md", ("battery-room", "station")
REPORTING, CHICAGO = "korea-2022.csv", "raw/chicago-tmy3.epw.gz"
AS_FOUND_EXPOSURE, OFF_BY, MIXTURES = 52.4, 0.3, 6
# From this hour, for so many hours, at so many kW of charging. Training has none like them.
UNSEEN = {
    "three short cycles": [(at + later, 2, kw) for at in (1, 9, 17) for later, kw in ((0, 800), (4, -800))],
    "slow, all day and night": [(8, 12, 200), (20, 12, -200)],
    "charges in the evening, discharges at dawn": [(19, 8, 300), (5, 2.5, -960)],
}


def site_of(kind: str) -> Site:
    site = load_site(EXAMPLES / f"{kind}.toml")
    return site.model_copy(update={"site": site.site.model_copy(update={"policy": kind})})


def shipped(kind: str) -> Network:
    return read_network(find_policy(kind), Rulebook(site_of(kind)))


@cache
def weather(path: Path) -> Weather:
    return read_weather([path], site_of(KINDS[0]), tell=lambda note: None)


def outside(score: Kpis) -> str:
    limit = max(score.outside, key=score.outside.__getitem__)
    return time_share(score.outside[limit]) + f" ({limit})" * bool(score.outside[limit])


def headline(kind: str, data: Path) -> None:
    site = site_of(kind)
    scores = compare(plant_for(site), weather(data / REPORTING), {"policy": shipped(kind)})
    header, *rows = table(site, scores)
    if scores["policy"].exposure:
        rows.insert(3, ["kW at 52.4 µg/m³", *(f"{s.kw_at(AS_FOUND_EXPOSURE):.2f}" for s in scores.values())])
    publish(PAGE, kind, header, rows)


def timetables(kind: str, data: Path) -> None:
    plant, year = plant_for(site_of(kind)), weather(data / REPORTING)
    if plant.DUSTY:
        return
    rollout, rows = Rollout(plant), []
    tuned, policy = baseline_for(plant.site, "tuned"), rollout.by_network(shipped(kind))
    for name, blocks in {"the reference plant's own": None, **UNSEEN}.items():
        days = on_timetable(year, blocks) if blocks else year
        ((rival,),) = rollout.scores([tuned], days)
        cells = []
        for faults in [{"absent": 1}, {}, *[{"wrong": 1}] * (blocks is None)]:
            ((ours,),) = rollout.scores(
                [policy], days, forecasts=forecast(days, ["battery_power"], 0, **faults)
            )
            cells.append(f"{ours.mean_kw:.3f} ({100 * ours.gain_over(rival):.1f} %)")
        rows.append([name, f"{rival.mean_kw:.3f}", *cells, ""][:5])
    header = [
        "Timetable",
        "Tuned, kW",
        "Policy (its saving on tuned)",
        "With the schedule",
        "With a wrong one",
    ]
    publish(PAGE, "timetables", header, rows)


def elsewhere(kind: str, data: Path) -> None:
    plant, rng = plant_for(site_of(kind)), np.random.default_rng(0)
    rollout = Rollout(plant)
    proposers = [rollout.by_rules, rollout.by_network(shipped(kind))]
    signs = [np.full(len(plant.VARIED), sign) for sign in (-1, 1)]
    signs += [rng.choice([-1, 1], len(plant.VARIED)) for _ in range(MIXTURES)]
    params = [
        plant.params._replace(
            **{
                name: getattr(plant.params, name) * (1 + OFF_BY * by)
                for name, by in zip(plant.VARIED, each, strict=True)
            }
        )
        for each in signs
    ]

    def pairs(scores: list[list[Kpis]]) -> list[tuple[float, Kpis, Kpis]]:
        return [
            (1 - ours.kw_at(rules.exposure) / rules.mean_kw, rules, ours)
            for rules, ours in zip(*scores, strict=True)
        ]

    small, large, *mixed = pairs(rollout.scores(proposers, weather(data / REPORTING), params))
    cases = {"every size 30 % less": small, "every size 30 % more": large}
    cases[f"each 30 % off, worst of {MIXTURES}"] = min(mixed, key=lambda pair: pair[0])
    if kind == "battery-room":
        (cases["Chicago"],) = pairs(rollout.scores(proposers, weather(data / CHICAGO)))
    rows = [
        [name, f"{rules.mean_kw:#.3g}", f"{100 * saved:.1f} %", outside(rules), outside(ours)]
        for name, (saved, rules, ours) in cases.items()
    ]
    header = [kind, "`rules`, kW", "The policy saves", "Most outside: `rules`", "policy"]
    publish(PAGE, f"{kind} elsewhere", header, rows)


def main() -> None:
    parts = {part.__name__: part for part in (headline, timetables, elsewhere)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--kind", choices=KINDS)
    given = parser.parse_args()
    for name in given.parts or parts:
        for kind in [given.kind] if given.kind else KINDS:
            parts[name](kind, given.data)


if __name__ == "__main__":
    main()
