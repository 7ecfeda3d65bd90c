"""A copy of the site file that the daemon runs on. After a crash, the one on disk may have been edited."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from controller.errors import Refused
from controller.journal import replace, state_file
from controller.schema.site import Settings
from controller.site import Site
from controller.site.document import read_text
from controller.site.fleet import Member
from controller.site.load import load_site
from controller.state.equipment import FILE, Inventory, check_own, load_own_fleet, outputs_of
from controller.state.lock import is_claimed

STATE_DIR_LINE = re.compile(r"^[ \t]*(?:site\.)?(state_dir[ \t]*=[^\r\n]*)", re.MULTILINE)


def keep_accepted(path: Path, site: Site, text: str) -> None:
    copy = _copy(path, site.site.state_dir)
    with contextlib.suppress(OSError):
        copy.unlink(missing_ok=True)  # on a full disk, the file itself is a better guide than an old copy
        replace(copy, text, durable=True)
        copy.chmod(0o600)  # it may hold a password


def load_accepted(path: Path, state_dir: Path) -> Site:
    """Without a copy, the site file itself."""
    copy = _copy(path, state_dir)
    return load_site(path, read_text(copy) if os.path.exists(copy) else None)


def watched_sites(paths: Iterable[Path]) -> list[tuple[Path, Site | None, str | None]]:
    """Each site file, its site and its refusal. A file that has gone bad must not hide a daemon's alarms."""
    members = load_own_fleet(paths)
    state_dirs = {member.site.site.state_dir for member in members if member.site}
    return [_watched(member, state_dirs) for member in members]


def _watched(member: Member, state_dirs: Iterable[Path]) -> tuple[Path, Site | None, str | None]:
    path, site = member.path, member.site
    if not site:
        return path, _still_running(path, [*_named_state_dirs(path), *state_dirs]), member.refusal
    if not is_claimed(site):
        running = _still_running(path, [site.site.state_dir])
        if running and state_file(running, FILE) != state_file(site, FILE):
            return path, running, f"{path}: site.name or site.state_dir has changed; restart the daemon"
    return path, site, None


def _named_state_dirs(path: Path) -> Iterator[Path]:
    """Line by line, since a file that is refused may not be TOML as a whole."""
    with contextlib.suppress(Refused, ValueError, TypeError):
        for line in STATE_DIR_LINE.findall(read_text(path)):
            yield path.parent / tomllib.loads(line)["state_dir"]


def _still_running(path: Path, state_dirs: Iterable[Path]) -> Site | None:
    """What a daemon runs on, if its state is in one of these folders or in the usual one."""
    usual = path.absolute().parent / Settings.model_fields["state_dir"].default
    for state_dir in dict.fromkeys((usual, *state_dirs)):
        with contextlib.suppress(Refused):
            check_own(site := load_site(path, read_text(_copy(path, state_dir))), path)
            if is_claimed(site):
                return site
    return None


def identify_last_run(path: Path, state_dir: Path) -> None:
    """State from release 0.2 does not say which equipment it is about, but the copy does."""
    with contextlib.suppress(OSError, Refused):
        site = load_site(path, read_text(_copy(path, state_dir)))
        if state_file(site, "state.json").exists() and not (file := state_file(site, FILE)).exists():
            replace(file, Inventory(site=site.site.name, outputs=outputs_of(site)).model_dump_json())


def _copy(path: Path, state_dir: Path) -> Path:
    return state_dir / f"accepted.{path.name}"
