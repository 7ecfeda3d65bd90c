"""From an outside simulator's trend log to a policy that it scores: `python -m benchmarks.referee DIR WORK`.

DIR holds the EnergyPlus referee, `referee.py` and its `site.toml`. Each room's log, policy and scores are
kept in WORK, and a step whose file is there is not run again.
"""

import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.manual import publish

# The fit, the training and the verdict were developed on the first seven.
# The last three were fixed before any of their results was seen, and nothing was adjusted on them.
ROOMS = (
    *("", "ach=1.2 unit_kw=7", "battery_kg=15000 insulation_m=0.05", "cop=2.6 shr=0.85 length=16"),
    *("ach=0.8 length=14", "unit_kw=9 cop=3.6 insulation_m=0.12", "battery_kg=10000 shr=0.7 ach=0.5"),
    *("ach=0.7 unit_kw=5", "length=10 cop=3 battery_kg=25000", "ach=0.3 insulation_m=0.08 shr=0.75"),
)


def kept(path: Path, *command: object, **environment: str) -> dict[str, Any]:
    """What a Python command printed, how it ended, and its processor time."""
    if not path.exists():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [sys.executable, "-B", *map(str, command)],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = sum(after[:2]) - sum(before[:2])
        path.write_text(json.dumps({"printed": done.stdout, "status": done.returncode, "cpu_s": cpu_s}))
    run: dict[str, Any] = json.loads(path.read_text())
    return run


def predicted(trained: dict[str, Any]) -> tuple[float, float]:
    found = re.search(r"save (\S+) to (\S+) %", " ".join(trained["printed"].replace("−", "-").split()))
    assert found, trained["printed"]
    return float(found[1]), float(found[2])


def row(referee: Path, work: Path, room: str) -> list[str]:
    work.mkdir(parents=True, exist_ok=True)
    site, log, policy = referee / "site.toml", work / "trend.csv", work / "policy.onnx"
    script, sizes, name = (
        referee / "referee.py",
        ["--room", *room.split()],
        f"`{room}`" if room else "default",
    )
    kept(work / "log.json", script, "log", log, *sizes)
    trained = kept(work / "train.json", "-m", "controller", "train", site, "--log", log, "--out", policy)
    if trained["status"]:
        return [name, "`train` gave no policy", *[""] * 10]

    # This file stands in for the script, to count whose proposals were made while it scores.
    scored = kept(work / "score.json", "-m", __spec__.name, "--counting", script, "score", site, *sizes,
                  AIRWARDEN_SITE__POLICY=str(policy))  # fmt: skip
    scores, own = scored["printed"].rstrip().rsplit("\n", 1)
    found, tuned, ours = json.loads(scores).values()
    rules = json.loads(kept(work / "rules.json", script, "score", site, *sizes)["printed"])["site"]
    low, high = predicted(trained)
    saving = 100 * (1 - ours["kw"] / found["kw"])
    return [
        name,
        *(f"{each['kw']:.3f}" for each in (found, tuned, rules, ours)),
        f"{100 * (1 - ours['kw'] / min(tuned['kw'], rules['kw'])):.1f} %",
        f"{100 * float(own):.1f} %",
        f"{ours['temperature_out_percent']:.2f} / {ours['humidity_out_percent']:.2f} %",
        f"{ours['early_starts_per_day']:g}",
        f"{low:.1f} to {high:.1f} %",
        f"{saving:.1f} %, {'inside' if low <= saving <= high else 'OUTSIDE'}",
        f"{trained['cpu_s'] / 60:.1f} min",
    ]


def run_counting(script: str, *arguments: str) -> None:
    """Run the referee as it is, then print the share of ticks on which the proposal was the policy's."""
    import runpy

    from controller import Controller, Decision

    step, sources = Controller.step, []

    def counted(*given: Any) -> Decision:
        decision = step(*given)
        sources.append(decision.source)
        return decision

    Controller.step = counted
    sys.argv, sys.path[0] = [script, *arguments], str(Path(script).parent)
    runpy.run_path(script, run_name="__main__")
    print(sources.count("policy") / len(sources))


if __name__ == "__main__":
    if sys.argv[1] == "--counting":
        run_counting(*sys.argv[2:])
    else:
        folder, work = (Path(argument).resolve() for argument in sys.argv[1:3])
        header = ["Room", "As found, kW", "Tuned", "`rules`", "Policy", "Under the better", "Own proposals"]
        header += [
            "Outside temperature / humidity",
            "Early starts",
            "Predicted saving",
            "Scored",
            "CPU to train",
        ]
        rows = [row(folder, work / f"room-{place}", room) for place, room in enumerate(ROOMS)]
        publish("training.md", "referee", header, rows)
