"""Read a site file."""

import tomllib
from pathlib import Path

from controller.site.schema import Site

EXAMPLES = Path(__file__).parent / "examples"


def load_site(path: str | Path, text: str | None = None) -> Site:
    path = Path(path)
    document = tomllib.loads(path.read_text("utf-8-sig") if text is None else text)
    settings = document["site"]
    settings["state_dir"] = path.absolute().parent / settings.get("state_dir", "state")
    if settings.get("policy", "").endswith(".onnx"):
        settings["policy"] = str(path.absolute().parent / settings["policy"])
    return Site.model_validate(document)
