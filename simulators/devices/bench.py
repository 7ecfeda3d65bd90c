"""Moving a site onto the bench: a copy of its file in which no device is real."""

import random
import socket
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomlkit

from controller.errors import Refused, refusing
from controller.schema.endpoints import Endpoint, endpoint_of
from controller.schema.protocols.mqtt import LOGIN_KEYS
from controller.site import Site
from controller.site.fleet import BENCH_SUFFIX
from controller.site.load import LoadedSite, read_site

LOOPBACK = "127.0.0.1"
PORTS = range(10240, 32768)  # below those that the kernel hands to outgoing connections
HEADING = "# Written by `airwarden simulate`, and again whenever its original changes. No device is real.\n"
FLEET_FOLDER = "bench"
KEYS_OF_REAL_DEVICES = (*LOGIN_KEYS, "query", "local_port")

_handed_out: deque[int] = deque(maxlen=2000)  # a port is still free until its simulator starts


def off_bench(site: Site) -> list[str]:
    """The devices that a simulator must not stand in for where they are, because they may be real."""
    return [name for name, device in site.devices.items() if not _on_bench(device.endpoint)]


def _on_bench(at: Endpoint) -> bool:
    if at.scheme == "rtu":
        return at.host.endswith(".pty") and not Path(at.host).parent.resolve().is_relative_to("/dev")
    return at.host in (LOOPBACK, "localhost") and at.scheme not in ("mqtts", "https")


def stand_in(original: Path | LoadedSite, of_fleet: bool = False) -> Path:
    """The copy beside a site file, or in a folder that holds a fleet's copies and nothing else.

    It names no other file, and has a state folder of its own, to keep the real journal real.
    """
    loaded = read_site(original) if isinstance(original, Path) else original
    source = loaded.path
    path = (
        source.parent / FLEET_FOLDER / f"{source.stem}.toml" if of_fleet else source.with_suffix(BENCH_SUFFIX)
    )
    with refusing(str(path), cure=f"copy {source.name} to a folder of your own"):
        if path.exists():
            if not path.read_bytes().startswith(HEADING.encode()):
                raise Refused(f"{path}: the simulated copy goes here, but this file is not one; move it")
            if all(path.stat().st_mtime > file.stat().st_mtime for file in loaded.files):
                return path
        path.parent.mkdir(exist_ok=True)
        changes = {"site.state_dir": "bench-state", "site.policy": loaded.site.site.policy, "metrics": None}
        return bench_copy(HEADING + loaded.text, path, changes)


def bench_copy(text: str, path: Path, changes: Mapping[str, Any] = {}, modbus: str | None = None) -> Path:
    """Write a site file to `path` with its devices on free ports and ptys. Devices that shared one still do.

    `changes` are set first, by dotted key, and `None` removes a key. `modbus` replaces each Modbus scheme.
    """
    document: Any = tomlkit.parse(text)
    for key, value in changes.items():
        *tables, last = key.split(".")
        table = reduce(lambda outer, name: outer.setdefault(name, {}), tables, document)
        if value is None:
            table.pop(last, None)
        else:
            table[last] = value
    urls: dict[Endpoint, str] = {}
    for name, device in document["devices"].items():
        for key in KEYS_OF_REAL_DEVICES:
            if f"devices.{name}.{key}" not in changes:
                device.pop(key, None)
        if "url" not in device:  # it goes `via` another
            continue
        at = endpoint_of(device["url"])
        if at not in urls:
            scheme = (at.protocol.title == "Modbus" and modbus) or at.scheme.removesuffix("s")
            line = quote(f"{path.absolute().with_suffix('')}.{len(urls)}.pty")
            urls[at] = (
                f"rtu://{line}?baud=115200" if scheme == "rtu" else f"{scheme}://{LOOPBACK}:{free_port()}"
            )
        device["url"] = urls[at] + f"/{quote(name, '')}" * at.protocol.has_paths
    path.write_text(tomlkit.dumps(document), "utf-8")
    return path


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(PORTS)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port))
            if port not in _handed_out:
                _handed_out.append(port)
                return port
