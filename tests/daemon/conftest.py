from contextlib import ExitStack

import pytest

from controller.daemon.logs import configure_logs
from tests.daemon.stepped import Stepped


@pytest.fixture
def stepped(rig):
    """Makes a `Stepped` site: an example, active and on the rules unless `changes` say otherwise."""
    configure_logs()

    def make(source="battery-room", changes=None, *, thermostat=False, start=True, **options):
        changes = {"site.mode": "active", "site.policy": "rules"} | (changes or {})
        site = stack.enter_context(
            Stepped(rig(source, changes, live=False, thermostat=thermostat, **options))
        )
        return site.start() if start else site

    with ExitStack() as stack:
        yield make
