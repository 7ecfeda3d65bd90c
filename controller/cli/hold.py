"""`airwarden hold`"""

from typing import Annotated

import typer

from controller.cli import SiteFile
from controller.errors import Refused, refusing

LONGEST_S = 7 * 86400


def hold(
    site: SiteFile,
    levels: Annotated[
        list[str], typer.Argument(metavar="NAME=LEVEL...", help="An actuator or a group, and its level.")
    ],
    span: Annotated[
        str, typer.Option("--for", metavar="TIME", help="How long the hold lasts, such as 20min or 1h.")
    ] = "1h",
) -> None:
    """Set levels by hand for a while. Every limit and timer still applies."""
    from controller.schema.values import seconds
    from controller.state.equipment import load_own_site
    from controller.state.orders import Orders, units_named
    from controller.views.live_file import look

    loaded = load_own_site(site)
    with refusing("--for", ValueError):
        lasts_s = seconds(span)
    if not 0 < lasts_s <= LONGEST_S:
        raise Refused(
            "--for: a hold lasts for at most 7d; to stop writes to a unit for longer, use `airwarden lockout`"
        )

    orders, held = Orders(loaded), {}
    for given in levels:
        name, equals, level = (part.strip() for part in given.rpartition("="))
        if not equals:
            raise Refused(f"{given!r}: write it as NAME=LEVEL, like {next(iter(loaded.actuators))}=1")
        units = units_named(loaded, name)
        top = sum(loaded.actuators[unit].level_count - 1 for unit in units)
        if level not in map(str, range(top + 1)):
            raise Refused(f"{given!r}: the levels of {name} are 0 to {top}")
        if all(orders.stands("lockout", unit) for unit in units):
            raise Refused(f"{name} is locked out; `airwarden lockout {site} {name} --lift` ends that")
        held[name] = int(level)
    for name, at in held.items():
        orders.give("hold", name, level=at, lasts_s=lasts_s)

    wish = ", ".join(f"{name} at {at}" for name, at in held.items())
    print(f"Holding {wish} for {span}, as far as the limits and timers allow.")
    live, daemon = look(loaded)
    if not live or daemon != "running":
        print("The daemon is not running, so nothing moves until it does.")
    elif live.in_charge != "daemon":
        print(f"Nothing moves for now. {live.why}")
