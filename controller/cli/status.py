"""`airwarden status`"""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from controller.cli import SiteFiles
from controller.errors import Refused

if TYPE_CHECKING:
    from controller.views.live import Live


def status(
    sites: SiteFiles,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show who is in charge, the readings, the equipment and the alarms. Several sites get a line each.

    The exit code is 0 if all is well, 1 with a warning, 2 for a bad site file, 3 if a daemon is not running,
    and 4 with a critical alarm.
    """
    from controller.state.accepted import watched_sites
    from controller.state.orders import Orders
    from controller.views.live_file import look
    from controller.views.overview import Health, SiteSource, health, overview
    from controller.views.status import fleet_status, site_status

    if len(sites) > 1 or sites[0].is_dir():
        rows = overview(SiteSource(*each) for each in watched_sites(sites))
        states = (_state(r.name, r.live) | {"file": str(r.path), "refused": r.refusal or None} for r in rows)
        print(_json([*states]) if as_json else fleet_status(rows))
        raise typer.Exit(int(max(row.health for row in rows)))

    ((_, site, refusal),) = watched_sites(sites)
    if not site:
        raise Refused(refusal)
    if refusal:
        print(f"{refusal}\nThe daemon goes on with the last good file.", file=sys.stderr)
    live, _ = look(site)
    lockouts = Orders(site).of_kind("lockout")
    if as_json:
        standing = {
            unit: order.model_dump(mode="json", include={"at", "by", "reason"})
            for unit, order in lockouts.items()
        }
        print(_json(_state(site.site.name, live) | {"lockouts": standing}))
    else:
        print(site_status(site, live, lockouts))
    raise typer.Exit(int(max(health(live), Health.REFUSED if refusal else Health.WELL)))


def _state(name: str, live: "Live | None") -> dict[str, Any]:
    return live.model_dump(mode="json") if live else {"version": 1, "site": name, "daemon": "stopped"}


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
