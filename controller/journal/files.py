"""A site's files in its state directory."""

import os
import re
from pathlib import Path

from controller.site import Site


def state_file(site: Site, name: str) -> Path:
    """The site's name leads, because two site files in one folder share the default `state_dir`."""
    plain = re.sub(r"[^\w-]", lambda odd: f"%{ord(odd[0]):02X}", site.site.name)
    return site.site.state_dir / f"{plain}.{name}"


def journal_path(site: Site) -> Path:
    return state_file(site, "journal.sqlite")


def replace(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
