"""From a site file to all of its tables: the common files that it extends, and its devices' profiles."""

from collections.abc import Collection, Iterator
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from controller.errors import Refused
from controller.schema import Site
from controller.schema.points import Device
from controller.schema.protocols.mqtt import LOGIN_KEYS
from controller.schema.reuse import DeviceShorthand
from controller.schema.values import NO_SUCH_KEY, nearest, no_such
from controller.site.document import Document, copied, listed, overlay, validated
from controller.site.files import Files
from controller.site.profile import DeviceProfile, add_profile

SHARED_BY_VIA = ("url", "query", *LOGIN_KEYS)


class Expansion(NamedTuple):
    document: Document
    common_files: list[Path]
    profiles: dict[str, DeviceProfile]  # by device
    unanswered: list[str]  # a fault for each key that a profile asks for in vain


def expand(own: Document, files: Files) -> Expansion:
    """The profiles lie lowest, then the common files, then the site's own."""
    layers = files.chain(own)
    if other := next((layer for layer in layers if isinstance(layer.get("profile"), dict)), None):
        cure = f'a device names it, with profile = "{other.origin.file.name}"'
        raise Refused(f"{other.origin_of('profile')}: this is a profile, not a site file; {cure}")
    for place, layer in enumerate(layers):
        if late := next((table for table in map(layer.table, layer) if "extends" in table), None):
            raise Refused(f"{late.origin_of('extends')}: it must stand above the first table")
        _spelt_right(layer, Site.keys_taken(), ["extends"])
        _drop_replaced_addresses(layers[:place], layer)
    for settings in (layer.table("site") for layer in layers[:-1]):
        if settings.pop("name", None):  # it is a site too, and its going active must not take others along
            settings.pop("mode", None)
    lowest, profiles = Document({}, own.origin), {}
    devices = reduce(overlay, [layer.table("devices") for layer in layers])
    for name in devices:
        device = devices.table(name)
        _spelt_right(device, Device.keys_taken(), DeviceShorthand.keys_taken())
        given = {key: device[key] for key in DeviceShorthand.keys_taken() if key in device}
        if not given:
            continue
        shorthand = validated(DeviceShorthand, Document(given, device.origin, device.later))
        if shorthand.profile:
            profiles[name] = add_profile(lowest, device, name, shorthand, files)
        elif stray := given.keys() & {"topic", "outdoors"}:
            raise Refused(f"{device.origin_of(min(stray))}: it is for a device that has a `profile`")
    document = copied(reduce(overlay, layers, lowest))
    for name in document.table("devices"):
        for key in ("profile", "topic", "outdoors"):
            document["devices"].table(name).pop(key, None)
    _one_source_of_power(document, layers)
    common_files = [layer.origin.file for layer in layers[:-1]]
    return Expansion(document, common_files, profiles, list(_unanswered(document, profiles)))


def follow_vias(document: Document) -> None:
    """This comes after the environment's overrides, so that one variable moves every unit of a gateway."""
    devices = document.table("devices")
    direct = {name: each for name, each in devices.items() if isinstance(each, dict) and "url" in each}
    for name in devices:
        device = devices.table(name)
        via, origin = device.pop("via", None), device.origin_of("via")
        if via is None or name in direct:
            continue
        if via not in devices:
            raise Refused(f"{origin}: {no_such('device', via, devices)}")
        if via not in direct:
            raise Refused(f"{document.origin.file}: devices.{via}.url: it is missing, and {name} goes via it")
        for key in SHARED_BY_VIA:
            if key in direct[via] and key not in device:
                device[key], device.later[key] = direct[via][key], devices.table(via).origin_of(key)


def _spelt_right(table: Document, in_schema: Collection[str], used_up: Collection[str]) -> None:
    """The schema never sees the keys that are used up here, so it could not suggest them."""
    for key in table:
        if key not in in_schema and key not in used_up and key.isprintable():
            hint = nearest(key, [*in_schema, *used_up])
            if any(hint == nearest(meant, [meant]) for meant in used_up):
                raise Refused(f"{table.origin_of(key)}: {NO_SUCH_KEY}; {hint}")


def _drop_replaced_addresses(under: list[Document], over: Document) -> None:
    """A later `via` replaces an earlier `url`."""
    for name in over.table("devices"):
        if "via" in (device := over["devices"].table(name)):
            if "url" in device:
                raise Refused(f"{device.origin_of('via')}: give it or `url`, not both")
            for layer in under:
                layer.table("devices").table(name).pop("url", None)


def _unanswered(document: Document, profiles: dict[str, DeviceProfile]) -> Iterator[str]:
    """A profile does not guess a nameplate or a setting."""
    for profile in profiles.values():
        for key, wanted in profile.asks.items():
            removed = key[0] != "devices" and key[1] not in document.table(key[0])
            if not removed and key[-1] not in reduce(Document.table, key[:-1], document):
                origin = document.origin.of(".".join(key))
                yield f"{origin}: it is missing; the profile {profile.name} asks for {wanted}"


def _one_source_of_power(document: Document, layers: list[Document]) -> None:
    """Two meters or batteries are seldom two probes of one thing, so their median would mislead."""
    for name in ("hvac_power", "battery_power", "state_of_charge"):
        points = [each for each in listed(document.table("sensors").get(name)) if isinstance(each, Document)]
        devices = list(dict.fromkeys(str(point.get("device")) for point in points))
        if len(devices) > 1 and not any(name in layer.table("sensors") for layer in layers):
            origin, pick = document.origin.of("sensors").of(name), f'{name}.device = "{devices[0]}"'
            raise Refused(
                f"{origin}: the profiles of {' and '.join(devices)} each give it; "
                f"under [sensors], pick one with {pick}, or none with {name} = false"
            )
