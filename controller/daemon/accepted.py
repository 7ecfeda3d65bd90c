"""A copy of the site file that the daemon runs on. After a crash, the one on disk may have been edited."""

import contextlib
from pathlib import Path

from controller.journal import replace
from controller.site import Site, load_site

MOST_BYTES = 2**24


def load_text(path: Path) -> str | None:
    """None if it cannot be read, and `load_site` then says why."""
    try:
        return path.read_text("utf-8-sig") if path.is_file() and path.stat().st_size < MOST_BYTES else None
    except (OSError, ValueError):
        return None


def keep_accepted(path: Path, site: Site, text: str | None) -> None:
    copy = _copy(path, site.site.state_dir)
    with contextlib.suppress(OSError):
        copy.unlink(
            missing_ok=True
        )  # if the disk is full, the file itself is a better guide than an old copy
        if text:
            replace(copy, text, durable=True)
            copy.chmod(0o600)  # it may hold a password


def load_accepted(path: Path, state_dir: Path) -> Site:
    """Without a copy, the site file itself."""
    return load_site(path, load_text(_copy(path, state_dir)))


def _copy(path: Path, state_dir: Path) -> Path:
    return state_dir / f"accepted.{path.name}"
