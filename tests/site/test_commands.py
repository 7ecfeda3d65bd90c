"""`init`, `check` and `probe`, as a user runs them."""

import pytest

from controller.cli.check import check
from controller.cli.init import EXAMPLES, init
from controller.errors import Refused
from controller.site import load_site
from tests.rig import airwarden


@pytest.mark.parametrize("kind", EXAMPLES)
def test_every_example_starts_in_shadow_on_the_rules_and_passes_check(tmp_path, capsys, kind):
    init(kind, tmp_path / "hall 2.toml")
    check([tmp_path / "hall 2.toml"])
    settings = load_site(tmp_path / "hall 2.toml").site
    assert (settings.name, settings.mode, settings.policy) == ("hall 2", "shadow", "rules")
    assert "writes nothing" in capsys.readouterr().out


def test_init_overwrites_nothing_and_check_creates_nothing(tmp_path):
    assert airwarden("init", "station", cwd=tmp_path).returncode == 0
    assert "108 modes" in airwarden("check", "station.toml", cwd=tmp_path).stdout
    assert [path.name for path in tmp_path.iterdir()] == ["station.toml"]
    (tmp_path / "station.toml").write_text("mine")
    again = airwarden("init", "station", cwd=tmp_path)
    assert (again.returncode, (tmp_path / "station.toml").read_text()) == (2, "mine")
    with pytest.raises(Refused, match="did you mean station"):
        init("staton", tmp_path / "other.toml")


def test_check_refuses_a_policy_or_a_certificate_by_name(rig):
    made = rig("battery-room", {"site.policy": "cut.onnx"}, simulate=False)
    (made.folder / "cut.onnx").write_bytes(b"\x08\x08")
    with pytest.raises(Refused, match=r"site\.policy: .*cut\.onnx"):
        check([made.path])
    made = rig("battery-room", simulate=False)
    made.path.write_text(made.path.read_text().replace('url = "mqtt:', 'ca_file = "gone.pem"\nurl = "mqtts:'))
    with pytest.raises(Refused, match=r"devices\.weather: .*gone\.pem"):
        check([made.path])


def test_check_advises_on_likely_slips(rig, capsys):
    slips = {
        "sensors.room_temperature.type": "uint16",
        "sensors.state_of_charge.address": 30011,
        "actuators.cooling.min_off": None,
        "actuators.humidifier": None,
        "devices.weather.username": "me",
        "devices.weather.password": "hunter2",
        "interlocks": None,
        "handover": None,
    }
    check([rig("battery-room", slips, simulate=False, transport="rtu").path])
    said = capsys.readouterr().out
    for words in (
        "below zero",
        "write 10;",
        "no `min_off`",
        "password is in",
        "fire",
        "heartbeat",
        "one master",
    ):
        assert words in said.partition("Advice")[2]
    assert said.count("Nothing can be switched on") == said.count('against "too dry"') == 1
    assert "hunter2" not in said


def test_check_knows_as_the_supervisor_does_that_a_heater_takes_no_water_out(rig, capsys):
    changes = {"actuators.cooling": None, "limits.dew_point_margin": 2, "site.policy": "rules"}
    check([rig("battery-room", changes, simulate=False).path])
    said = capsys.readouterr().out
    assert ('against "dew point"' in said, 'against "too humid"' in said) == (True, False)


def test_probe_shows_raw_words_neighbours_and_other_orders_and_never_writes(rig):
    made = rig("battery-room", {"site.mode": "active"}, live=False)
    good = made.cli("probe", "--wait", "60s")
    assert (good.returncode, "0 unknown, 0 suspect" in good.stdout) == (0, True)

    made.sim.inject("raw", "room_temperature", [215])
    made.sim.inject("raw", "room_humidity", [480])
    made.sim.inject("raw", "hvac_power", [0x41AC, 0])
    made.path.write_text(
        made.path.read_text().replace('address = 0, type = "int16"', 'address = 1, type = "int16"')
    )
    bad = made.cli("probe", "state_of_charge", "--wait", "60s")
    assert bad.returncode == 1
    for words in ("01E0", "48 °C", "address 0 holds 00D7, which would be 21.5", '"ABCD" it would be 21.5'):
        assert words in bad.stdout
    assert "state_of_charge: it looks right" in bad.stdout
    assert made.sim.writes == []


def test_probe_names_a_dead_device_once(rig):
    result = rig("battery-room", simulate=False).cli("probe")
    assert (result.returncode, result.stdout.count("refuses the connection")) == (1, 1)
