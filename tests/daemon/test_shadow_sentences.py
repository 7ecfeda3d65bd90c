"""In shadow Airwarden controls nothing, so an alarm says only what it would do."""

import pytest

AVAILABLE = {"actuators.fan.available": {"device": "hvac", "table": "discrete", "address": 90}}


@pytest.mark.parametrize("mode", ["shadow", "active"])
@pytest.mark.parametrize(
    ("source", "changes", "fault", "in_shadow", "in_control"),
    [
        ("battery-room", {}, ("trip", "fire"), "would not control", "does not control"),
        ("battery-room", {}, ("exception", "fire", 4), "would not control", "does not control"),
        ("battery-room", {}, ("reads", "room_temperature", -100), "fallback would apply", "fallback applies"),
        ("battery-room", AVAILABLE, ("hand", "fan"), "would get no command", "gets no command"),
        ("drive-station", {}, ("reads", "pm25", 800), "would be left to the PLC", "is left to the PLC"),
    ],
)
def test_an_alarm_claims_no_action_in_shadow(stepped, mode, source, changes, fault, in_shadow, in_control):
    site = stepped(source, changes | {"site.mode": mode})
    right, wrong = (in_shadow, in_control) if mode == "shadow" else (in_control, in_shadow)
    site.sim.inject(*fault)
    site.until(lambda: right in str(site.alarms), 900)
    assert wrong not in str(site.alarms) + site.daemon.summary
