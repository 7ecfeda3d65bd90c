"""Several sites at once, from files and folders. A broken one does not keep the others from loading."""

import contextlib
import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from controller.errors import Refused, refusing
from controller.schema import Site
from controller.site.checks.points import claims
from controller.site.document import parse, read_text
from controller.site.files import Files
from controller.site.load import LoadedSite, read_site

BENCH_SUFFIX = ".bench.toml"  # the simulator's copy of a site file, which has the same name inside


class Member(NamedTuple):
    """One site file of a fleet: either it is loaded, or `refusal` says why not."""

    path: Path
    loaded: LoadedSite | None = None
    refusal: str | None = None

    @property
    def site(self) -> Site | None:
        return self.loaded.site if self.loaded else None

    def checked(self, check: Callable[[LoadedSite], object]) -> "Member":
        """It is refused too if `check` refuses it."""
        try:
            if self.loaded:
                check(self.loaded)
        except Refused as refusal:
            return Member(self.path, refusal=str(refusal))
        return self


def load_fleet(paths: Iterable[str | Path]) -> list[Member]:
    """In the order given, and a folder's by name. Profiles, and common files with no `name`, are left out.

    It raises `Refused` only for a folder that cannot be listed or has no site file.
    """
    files = Files()
    listed = {os.path.realpath(path): path for path in toml_files(paths)}
    members = [_member(path, files) for path in listed.values()]
    sites = [member for member in members if member.loaded or not _is_part(member.path, files)]
    return _without_clashes(sites or members)


def load_sites(paths: Iterable[str | Path]) -> list[Site]:
    """All of them, or else one refusal that names every file at fault."""
    return [loaded.site for loaded in all_loaded(load_fleet(paths))]


def all_loaded(members: list[Member]) -> list[LoadedSite]:
    lines: dict[str, str] = {}
    for member in members:
        for line in (member.refusal or "").splitlines():  # a fault in a common file is told once
            lines.setdefault(line.partition(" (used by ")[0], line)
    if lines:
        raise Refused("\n".join(lines.values()))
    return [member.loaded for member in members if member.loaded]


def toml_files(paths: Iterable[str | Path]) -> list[Path]:
    """Each file that is named, and those directly in each folder."""
    found = []
    for path in map(Path, paths):
        if not os.path.isdir(path):
            found.append(path)
            continue
        with refusing(f"{path}: the folder cannot be read"):
            names = sorted(name for name in os.listdir(path) if name.lower().endswith(".toml"))
        if not (names := [n for n in names if not n.startswith(".") and not n.endswith(BENCH_SUFFIX)]):
            raise Refused(f"{path}: the folder has no site file, whose name would end in .toml")
        found += [path / name for name in names]
    return found


def _member(path: Path, files: Files) -> Member:
    try:
        return Member(path, read_site(path, files=files))
    except Refused as refusal:
        return Member(path, refusal=str(refusal))


def _is_part(path: Path, files: Files) -> bool:
    """Whether it is not meant as a site. Its faults then show in the sites that use it."""
    with contextlib.suppress(Refused):
        document = parse(path, read_text(path))
        if "name" in document.table("site"):
            return False
        if document.table("profile"):
            return True
    return os.path.realpath(path) in files.named


def _without_clashes(members: list[Member]) -> list[Member]:
    """Both files are refused, since nothing shows which of them is right."""
    owners: dict[Hashable, tuple[Path, str]] = {}
    clashes: dict[Path, dict[str, str]] = {}
    for member in members:
        for key, what, places in _claims(member.site) if member.site else ():
            if owner := next((owners[place] for place in places if place in owners), None):
                for (path, own), (other, its) in ((member.path, key), owner), (owner, (member.path, key)):
                    where = f", in {its}" * (its != own)
                    clashes.setdefault(path, {}).setdefault(own, f"{path}: {own}: {other} also {what}{where}")
            else:
                owners |= dict.fromkeys(places, (member.path, key))
    refused = {path: Member(path, refusal="\n".join(lines.values())) for path, lines in clashes.items()}
    return [refused.get(member.path, member) for member in members]


def _claims(site: Site) -> Iterator[tuple[str, str, list[Hashable]]]:
    name = site.site.name
    yield "site.name", f"has the name {name!r}; give each site its own", [name]
    for key, output, places in claims(site):
        yield key, f"writes {output.place} at {site.devices[output.device].endpoint}", places
    if publish := site.publish:
        broker = site.devices[publish.device].endpoint
        yield "publish.topic", f"publishes to {publish.topic!r} at {broker}", [(broker, publish.topic)]
