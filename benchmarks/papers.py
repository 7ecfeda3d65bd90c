"""Both papers' studies, into docs/papers.md: python -m benchmarks.papers [WEATHER] [--keep FOLDER]"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.manual import DOCS, publish
from models.studies.run import STUDIES, run_study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weather", type=Path, nargs="?", help="by default, a generated year")
    parser.add_argument("--keep", type=Path, help="a folder for the runs, from which they resume")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in STUDIES:
            folder = (given.keep or Path(scratch)) / kind
            findings = run_study(kind, folder, given.weather, workers=given.workers)
            for name, table in findings.tables.items():
                publish("papers.md", f"{kind}-{name}", table.header, table.rows)
            for name in findings.plots:
                shutil.copy(folder / f"{name}.png", DOCS)


if __name__ == "__main__":
    main()
