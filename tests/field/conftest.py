from contextlib import ExitStack

import pytest

from controller.field.field import Field


@pytest.fixture
def wired(rig):
    """A simulated site whose time stands still, and a `Field` on it. `mqtt=False` leaves out the weather."""
    with ExitStack() as fields:

        def make(changes=None, source="battery-room", writable=False, mqtt=False, **options):
            changes = {"site.mode": "active" if writable else "shadow"} | (changes or {})
            if source == "battery-room" and not mqtt:
                gone = ("devices.weather", "sensors.outdoor_temperature", "sensors.outdoor_humidity")
                changes |= dict.fromkeys(gone)
            made = rig(source, changes, live=False, thermostat=False, **options)
            sim = made.sim
            field = Field(
                made.site, writable=writable, clock=sim.monotonic, wall=lambda: sim.now().timestamp()
            )
            return sim, fields.enter_context(field)

        yield make
