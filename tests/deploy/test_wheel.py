"""An installed Airwarden has only what its wheel holds. The Debian package is made from the wheel too."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {*wheel.namelist()}
    files = {
        path.relative_to(ROOT).as_posix()
        for package in ("controller", "simulators", "models")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {".onnx", ".toml", ".html", ".js"} <= {Path(file).suffix for file in files}
    assert files - packed == set()
