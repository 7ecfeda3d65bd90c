"""`airwarden check`: validate site files and their policies, without opening any device."""

from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli import SiteFiles
from controller.errors import Refused, refusing

if TYPE_CHECKING:
    from controller.core.rulebook import Rulebook
    from controller.site.fleet import Member
    from controller.site.load import LoadedSite


def check(
    site_files: SiteFiles,
    expand: Annotated[
        bool, typer.Option("--expand", help="Print every key, with profiles and common files filled in.")
    ] = False,
    sequence: Annotated[
        bool,
        typer.Option(
            "--sequence",
            help="Print the sequence of operation, with each failure's response and the point list.",
        ),
    ] = False,
) -> None:
    """Check site files and their policies, and say what was understood. No device is opened."""
    from controller.site.fleet import all_loaded, load_fleet
    from controller.site.provenance import provenance
    from controller.site.summary import summary

    if expand and sequence:
        raise Refused("give either --expand or --sequence")
    members = load_fleet(site_files)
    if len(members) > 1:
        if expand or sequence:
            option = "--expand" if expand else "--sequence"
            raise Refused(f"{option} takes one site file, and there are {len(members)}")
        _check_fleet(members)
        return
    (loaded,) = all_loaded(members)
    book = _usable(loaded)
    if expand:
        print(loaded.shown_text, end="")
    elif sequence:
        from controller.sequence import sequence_of_operation
        from controller.views.clauses import as_text

        print(as_text(f"Sequence of operation: {loaded.site.site.name}", sequence_of_operation(loaded.site)))
    else:
        for heading, lines in (
            summary(book) | provenance(loaded) | {"Advice": _advice(loaded, book)}
        ).items():
            _print(heading, lines)
        print(f"{loaded.path} is valid. Next, `airwarden probe` reads every point once.")


def _usable(loaded: "LoadedSite") -> "Rulebook":
    """Refuses a site whose policy or certificates cannot be used."""
    from controller import Controller
    from controller.field.tls import tls_context

    controller = Controller(loaded.site)
    if controller.policy_refusal:
        raise Refused(f"{loaded.path}: site.policy: {controller.policy_refusal}")
    for name, device in loaded.site.devices.items():
        if device.endpoint.scheme.endswith("s"):
            with refusing(f"{loaded.path}: devices.{name}", Refused):
                tls_context(device)
    return controller.book


def _advice(loaded: "LoadedSite", book: "Rulebook") -> list[str]:
    from controller.site.advice import advice
    from controller.site.provenance import unconfirmed

    return [*unconfirmed(loaded), *advice(book, loaded.expansion.document)]


def _check_fleet(members: "list[Member]") -> None:
    """A line for each site. Advice that several share is given once."""
    from controller.site.advice import fleet_advice
    from controller.site.fleet import all_loaded

    hints: dict[str, list[str]] = {}

    def advise(loaded: "LoadedSite") -> None:
        for hint in _advice(loaded, _usable(loaded)):
            hints.setdefault(hint, []).append(loaded.site.site.name)

    checked = [member.checked(advise) for member in members]
    sites = [member.site for member in checked if member.site]
    _print("Sites", [f"{member.path}: {_in_brief(member)}" for member in checked])
    shared = [
        f"{'All' if len(names) == len(checked) else ', '.join(names)}: {hint}"
        for hint, names in hints.items()
    ]
    _print("Advice", [*shared, *fleet_advice(sites)])
    all_loaded(checked)
    print(f"All {len(sites)} sites are valid. Check one alone to see what was understood.")


def _in_brief(member: "Member") -> str:
    if not (site := member.site):
        return "REFUSED"
    places = dict.fromkeys(str(device.endpoint) for device in site.devices.values())
    return f"{site.site.name}, {site.site.mode}, at {', '.join(places)}"


def _print(heading: str, lines: list[str]) -> None:
    if lines:
        print(heading, *(f"  {line}" for line in lines), "", sep="\n")
