"""The files that a site file names: those that it extends, and profiles."""

import os
from pathlib import Path
from typing import Any

from controller.errors import Refused, refusing
from controller.schema.values import nearest
from controller.site.document import Document, Origin, copied, parse, read_text

PROFILES = {path.stem: path for path in sorted((Path(__file__).parent / "profiles").glob("*.toml"))}
LONGEST_CHAIN = 20


class Files:
    """Those that site files name. Sites that are loaded together read each of them once."""

    def __init__(self) -> None:
        self._parsed: dict[Path, Document] = {}
        self.named: set[str] = set()  # resolved, and even if they could not be read

    def chain(self, document: Document, profiles: bool = False) -> list[Document]:
        """A file after those that it extends, the most common first."""
        chain = [document]
        while "extends" in chain[-1]:
            origin = chain[-1].origin_of("extends")
            chain.append(self.read(chain[-1]["extends"], origin, profiles))
            paths = [each.origin.file for each in chain]
            if os.path.realpath(paths[-1]) in map(os.path.realpath, paths[:-1]):
                raise Refused(f"{origin}: these go in a circle: {' extends '.join(map(str, paths))}")
            if len(chain) > LONGEST_CHAIN:
                raise Refused(f"{origin}: at most {LONGEST_CHAIN} files may extend each other")
        return [_anchored(each, document.origin.file.parent) for each in reversed(chain)]

    def read(self, name: Any, origin: Origin, profiles: bool) -> Document:
        if not (isinstance(name, str) and name.isprintable()) or "://" in name:  # it may hold a password
            raise Refused(f'{origin}: it must be the name of one file, "in quotes"')
        path = origin.file.parent / name
        if profiles and not name.lower().endswith(".toml"):
            if name not in PROFILES:
                hint = f'`airwarden profiles` lists them, and your own is written like "{name}.toml"'
                close = nearest(name, PROFILES)
                raise Refused(f"{origin}: no profile is named {name!r}; {close if '?' in close else hint}")
            path = PROFILES[name]
        if path not in self._parsed:
            with refusing(f"{origin}: {path} cannot be read"):
                path.stat()
            self.named.add(os.path.realpath(path))
            self._parsed[path] = parse(path, read_text(path))
        return self._parsed[path]


def _anchored(original: Document, home: Path) -> Document:
    """A copy in which each path is still from the file that names it, though the site file is in `home`."""
    folder = original.origin.file.parent
    document: Document = copied(original)
    document.pop("extends", None)
    if folder == home:
        return document
    settings, devices = document.table("site"), document.table("devices")
    paths = [(settings, "state_dir"), *[(settings, "policy")] * str(settings.get("policy")).endswith(".onnx")]
    paths += [(devices.table(name), key) for name in devices for key in devices.table(name)]
    for table, key in paths:
        if isinstance(table.get(key), str) and (table is settings or key.endswith("_file")):
            table[key] = str(folder.absolute() / table[key])
    return document
