"""`airwarden profiles`: the devices whose points need not be typed."""

from typing import Annotated

import typer


def profiles(
    name: Annotated[str | None, typer.Argument(help="Print this profile's file, to read or to copy.")] = None,
) -> None:
    """List the device profiles. A device takes one with `profile = "NAME"`."""
    from controller.errors import Refused
    from controller.schema.values import no_such
    from controller.site.document import Origin
    from controller.site.files import PROFILES, Files
    from controller.site.profile import read_profile

    if name is not None:
        if name not in PROFILES:
            raise Refused(no_such("profile", name, PROFILES))
        print(PROFILES[name].read_text("utf-8"), end="")
        return
    width = max(map(len, PROFILES))
    for each in sorted(PROFILES):
        about, _ = read_profile(each, Origin(PROFILES[each]), Files())
        print(f"{each:{width}}  {about.title}{' *' * bool(about.unconfirmed)}")
    print("\n* Some or all of its addresses are in no document of the maker's.")
    print("None has been tried on hardware. `airwarden profiles NAME` shows a profile, with its source.")
