"""The range for `rules` in rooms that EnergyPlus simulates: `python -m benchmarks.ranges_referee DIR WORK`.

DIR holds `referee.py` and its site files. WORK is shared with `benchmarks.referee`, so the two use the
same logs and scores.
"""

import json
import sys
from pathlib import Path

from benchmarks.manual import publish
from benchmarks.referee import kept
from controller.site import load_site
from models.fit.room import fit_room, read_room
from models.fit.saving import replay

SITES = {"plain": "site.toml", "free-cooling": "free-cooling.toml", "market": "market.toml"}


def row(referee: Path, work: Path, scenario: str) -> list[str]:
    work.mkdir(parents=True, exist_ok=True)
    site, log = referee / SITES[scenario], work / "trend.csv"
    options = ["--scenario", scenario]
    kept(work / "log.json", referee / "referee.py", "log", log, *options)
    scored = kept(work / "rules.json", referee / "referee.py", "score", site, *options)
    as_found, *_, rules = json.loads(scored["printed"]).values()
    figure = "cost_per_day" if scenario == "market" else "kw"
    true = 100 * (1 - rules[figure] / as_found[figure])
    room = fit_room(read_room(load_site(site), [log]))
    found = replay(room, room.history.whole_days(), [None]).outlook(0)
    held = "yes" if found.low <= true <= found.high else "no"
    return [
        scenario,
        f"{true:.1f} %",
        f"{found.low:.1f} to {found.high:.1f} %",
        held,
    ]


if __name__ == "__main__":
    folder, work = (Path(argument).resolve() for argument in sys.argv[1:3])
    rows = [row(folder, work / scenario, scenario) for scenario in SITES]
    publish("results.md", "ranges_referee", ["Room", "Scored saving", "The range", "Holds it"], rows)
