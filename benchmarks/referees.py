"""The four EnergyPlus plants, which are not part of this repository, behind one interface."""

import gzip
import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Referee(NamedTuple):
    name: str
    site: Path
    score: Callable  # from a maker of `control(now, readings)`, to the referee's own figures


def load(folder):
    """Both referees have modules of the same names, so each is imported afresh."""
    for path in Path(folder).glob("*.py"):
        sys.modules.pop(path.stem, None)
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module("referee")
    finally:
        sys.path.pop(0)


def battery_rooms(folder, periods=None, **sizes):
    referee, epw = load(folder), Path(tempfile.mkdtemp()) / "weather.epw"
    epw.write_bytes(gzip.decompress(referee.WEATHER.read_bytes()))
    for name, scenario in referee.SCENARIOS.items():

        def score(new, scenario=scenario):
            room = referee.Room(**scenario.sizes | sizes)
            return referee.score(new, str(epw), room, scenario.trades, periods or referee.SCORED)

        site = Path(folder) / ("free-cooling.toml" if name == "free-cooling" else "site.toml")
        yield Referee(name, site, score)


def station(folder):
    referee = load(folder)
    return Referee("station", Path(folder) / "site.toml", lambda new: referee.score(new, referee.Station()))
