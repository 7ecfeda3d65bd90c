"""Which equipment a site's files are about. Names are labels: a unit is known by where its outputs are."""

import hashlib
import os
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from controller.errors import Refused
from controller.journal import state_file
from controller.site import Site, load_site
from controller.site.fleet import Member, load_fleet
from controller.state.lock import is_claimed

FILE = "equipment.json"

Address = tuple[str, str]  # the endpoint, and the place behind it
Addresses = dict[str, list[Address]]  # by unit
Values = tuple[float | None, ...]  # one for each of an actuator's writes


class Inventory(BaseModel):
    """What seldom changes in the retained state. It has a file of its own too, in case the other is lost."""

    model_config = ConfigDict(allow_inf_nan=False)

    version: Literal[1] = 1
    site: str = ""
    site_file: str = ""
    outputs: Addresses = {}
    priorities: dict[str, int] = {}  # of the units that are commanded at one
    as_found: dict[str, tuple[int, Values]] = {}  # at takeover: the level, and the outputs


def outputs_of(site: Site) -> Addresses:
    return {
        name: [
            (str(device.endpoint), f"{device.id} {write.protocol.where(write)}")
            for write in unit.writes
            for device in [site.devices[write.device]]
        ]
        for name, unit in site.actuators.items()
    }


def claim_outputs(site: Site) -> ExitStack:
    """Keep the actuators to this process, against a copy of the site file with another `state_dir`."""
    outputs = outputs_of(site) if site.site.mode != "shadow" else {}
    names = {address: name for name, addresses in outputs.items() for address in addresses}
    with ExitStack() as held:
        # Only Linux has socket names that need no file. Nothing listens on them.
        for address, name in names.items() if sys.platform == "linux" else ():
            digest = hashlib.sha256(repr(address).encode()).hexdigest()
            try:
                held.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0airwarden {digest}")
            except OSError:
                raise Refused(
                    f"another Airwarden on this PC already writes to {name}; stop it first"
                ) from None
        return held.pop_all()


def units_at(addresses: list[Address], outputs: Addresses) -> list[str]:
    return [name for name, own in outputs.items() if {*own} & {*addresses}]


def successor(name: str, addresses: list[Address], outputs: Addresses) -> str | None:
    """What a unit is called in an edited site file. One that keeps its name may have a new `url`."""
    if same := [new for new, own in outputs.items() if {*addresses} <= {*own}]:
        return same[0]
    return (
        name if {place for _, place in addresses} <= {place for _, place in outputs.get(name, ())} else None
    )


def reordered(values: Values, old: list[Address], new: list[Address]) -> Values:
    """The values of a unit's outputs, in the order of an edited site file. A new output has none."""
    at = dict(zip(old, values, strict=False))
    in_place = {place: value for (_, place), value in at.items()}  # behind a new `url`
    return tuple(at.get(address, in_place.get(address[1])) for address in new)


def read_inventory(path: Path) -> Inventory | None:
    try:
        return Inventory.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def other_names(site: Site) -> Iterator[Site]:
    """The site under each other name that has files for some of its equipment, in the same directory."""
    outputs, folder = outputs_of(site), site.site.state_dir
    inventories = map(read_inventory, [*folder.glob(f"*.{FILE}"), *folder.glob("*.state.json")])
    names = {found.site for found in inventories if found and _shares(found, outputs)}
    for name in sorted(names - {site.site.name}):
        yield site.model_copy(update={"site": site.site.model_copy(update={"name": name})})


def check_own(site: Site, path: Path) -> None:
    """Refuse a copy of another site's file that still has its name, and so would use its state."""
    found = read_inventory(state_file(site, FILE))
    owner = found.site_file if found and os.path.exists(found.site_file) else None
    if not found or (owner and os.path.exists(path) and os.path.samefile(owner, path)):
        return
    elsewhere = not _shares(found, outputs_of(site))
    if (owner or elsewhere) if is_claimed(site) else (owner and elsewhere and _has_name(owner, site)):
        raise Refused(
            f"{path}: site.name: {owner or 'another site file'} has the name {site.site.name!r} too, and the "
            f"state in {site.site.state_dir} is that site's; use that file, or give this one its own name"
        )


def load_own_site(path: Path) -> Site:
    check_own(site := load_site(path), path)
    return site


def load_own_fleet(paths: Iterable[Path]) -> list[Member]:
    return [member.checked(lambda each: check_own(each.site, each.path)) for member in load_fleet(paths)]


def _shares(found: Inventory, outputs: Addresses) -> bool:
    return any(units_at(addresses, outputs) for addresses in found.outputs.values())


def _has_name(path: str, site: Site) -> bool:
    try:
        return load_site(path).site.name == site.site.name
    except Refused:
        return True
