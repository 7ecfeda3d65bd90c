"""`airwarden simulate`."""

from datetime import datetime
from typing import Annotated

import typer

from controller.cli import SiteFile


def simulate(
    site_file: SiteFile,
    speed: Annotated[
        float, typer.Option(min=0.1, max=10000, help="Minutes that pass in the room in a real minute.")
    ] = 1,
    start: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M"], help="The room's date, if not now."),
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(help='Start with a fault, such as "stuck cooling 1". "help" lists them.'),
    ] = None,
    legacy: Annotated[
        bool, typer.Option("--legacy", help="Run the old controller as a Modbus client, not inside the PLC.")
    ] = False,
    bench: Annotated[
        bool,
        typer.Option("--bench", help="Serve a copy on free ports, as is done for a site with real devices."),
    ] = False,
) -> None:
    """Serve the site's own registers and topics from a simulated room. No real device is ever touched."""
    import contextlib
    import signal

    from controller.errors import Refused
    from controller.site import load_site
    from simulators.devices.bench import off_bench, stand_in
    from simulators.devices.simulator import Busy, Simulator
    from simulators.legacy import Legacy
    from simulators.panel import Panel, list_faults

    if "help" in (fault or ()):
        list_faults()
        return
    site, served = load_site(site_file), site_file
    if bench or off_bench(site):
        site = load_site(served := stand_in(site_file))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    begins = start and start.replace(tzinfo=site.site.timezone)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        try:
            simulator = running.enter_context(
                Simulator(site, speed=speed, start=begins, thermostat=not legacy)
            )
        except Busy as busy:
            way_out = "`--bench` serves a copy on free ports" if served == site_file else f"remove {served}"
            raise Refused(f"{busy}. Is a simulator running already? If not, {way_out}.") from None
        panel = Panel(simulator, running.enter_context(Legacy(simulator)) if legacy else None)
        for line in fault or ():
            panel.inject(line)
        panel.greet(site_file, served)
        panel.attend()
