"""`airwarden commission`"""

from datetime import UTC, datetime
from typing import Annotated

import typer

from controller.cli import SiteFile
from controller.errors import Refused, refusing

ALARM_TEST_TICKS = 6


def commission(
    site: SiteFile,
    watchdog: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="How long the PLC may take to notice a stopped heartbeat (by default, 12 ticks).",
        ),
    ] = None,
    alarm: Annotated[
        bool, typer.Option("--alarm", help="Test only the alarms. The daemon may be running.")
    ] = False,
) -> None:
    """Test each output while you watch the equipment, then put everything back.

    It asks before each step. The exit code is 1 unless every step has passed.
    """
    from controller.commissioning.attendant import Attendant
    from controller.commissioning.steps import Commissioner
    from controller.daemon.standalone import standalone
    from controller.journal import Commissioning
    from controller.schema.values import seconds
    from controller.state.equipment import load_own_site
    from controller.state.orders import Orders
    from controller.views.live_file import look

    loaded = load_own_site(site)
    tick_s = loaded.site.tick
    with refusing("--watchdog", ValueError):
        watchdog_s = seconds(watchdog) if watchdog else max(12 * tick_s, 10.0)
    if alarm and look(loaded)[1] == "running":
        lasts_s = max(ALARM_TEST_TICKS * tick_s, 5.0)
        Orders(loaded).give("alarm-test", lasts_s=lasts_s)
        print(f"The daemon raises a critical alarm for {lasts_s:g} s. See that it reaches the control room.")
        return
    if alarm and not loaded.alarms.output:
        raise Refused(f"{site}: there is no `[alarms] output` to test, and the daemon is not running")
    if loaded.site.mode == "shadow":
        raise Refused(
            f"{site}: commissioning writes, and shadow mode never does; "
            f"run `AIRWARDEN_SITE__MODE=active airwarden commission {site}`"
        )

    attendant = Attendant(min(tick_s, 1.0))
    with standalone(loaded, lambda _: None) as (cycle, journal):
        assert cycle.writer
        commissioner = Commissioner(cycle, cycle.writer, attendant)
        commissioner.run(watchdog_s, alarm_only=alarm)
        steps = commissioner.steps
        passed = commissioner.complete and all(step.passed is not False for step in steps)
        # A look at the readings and no more does not replace the last record.
        if not alarm and (len(steps) > 1 or any(step.passed is False for step in steps)):
            kept = journal.commissioned(Commissioning(at=datetime.now(UTC), passed=passed, steps=steps))
            attendant.say("The record is in the journal, for `report`." if kept else f"{journal.trouble}")
    attendant.say("Passed." if passed else "Not passed.")
    raise typer.Exit(0 if passed else 1)
