"""Hostile policies in the EnergyPlus room: `python -m benchmarks.hostile_referee REFEREE`."""

import gzip
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.hostile import hostile_policies
from benchmarks.manual import publish
from controller import Controller

DECISIONS_A_WEEK = 7 * 96


def main():
    site = Path(sys.argv[1]) / "site.toml"
    sys.path.insert(0, str(site.parent))
    referee = importlib.import_module("referee")
    equipment = Controller.from_file(site).book.equipment

    def control(proposals):
        controller, minutes = Controller.from_file(site), iter(proposals.repeat(15, axis=0))
        return lambda now, readings: (
            controller.step(now, readings, propose=equipment.unit_levels(next(minutes))).levels
        )

    with tempfile.NamedTemporaryFile(suffix=".epw") as weather:
        weather.write(gzip.decompress(referee.WEATHER.read_bytes()))
        weather.flush()
        scores = [
            referee.score(lambda proposals=proposals: control(proposals), weather.name, referee.Room())
            for proposals in hostile_policies(equipment, DECISIONS_A_WEEK + 1).values()
        ]
    most = {key: max(score[key] for score in scores) for key in scores[0]}
    outside = [f"{most[f'{limit}_out_percent']:.2f} %" for limit in ("temperature", "humidity")]
    header = ["Outside temperature", "Outside humidity", "Starts a day", "Early starts a day"]
    row = [*outside, f"{most['starts_per_day']:.0f}", f"{most['early_starts_per_day']:g}"]
    publish("safety.md", "referee", header, [row])


if __name__ == "__main__":
    main()
