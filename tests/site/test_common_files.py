"""Site files that extend a common one and name profiles, and fleets of them."""

import tomllib

import pytest

from controller.errors import Refused
from controller.site import load_site
from controller.site.fleet import load_fleet, load_sites
from controller.site.load import read_site
from controller.site.provenance import unconfirmed
from tests.rig import airwarden

UNIT = """\
[profile]
title = "Acme cooler"
source = "Its manual"
unconfirmed = ["sensors.room_temperature"]
asks = { "actuator.kw" = "its power, like [0, 2]" }

[device]
request_gap = "50ms"

[sensors]
room_temperature = { table = "input", address = 3, type = "int16", scale = 0.1 }
coil = { table = "input", address = 4, type = "int16" }

[actuator]
role = "cooling"
min_off = "5min"
fallback = 1
write = [
    { table = "holding", address = 1, values = [0, 50] },
    { table = "coil", address = 0, values = [0, 1] },
]
"""
COMMON = """\
[site]
kind = "battery-room"
timezone = "UTC"
state_dir = "kept"

[devices]
meter = { profile = "eastron-sdm630" }
ac = { profile = "acme.toml", via = "meter", id = 3 }

[actuators]
ac.kw = [0, 2]

[limits]
temperature = [10, 28]

[[tariff]]
price = 0.1
"""


def own(number):
    return (
        f'extends = "common.toml"\nsite.name = "c{number}"\ndevices.meter.url = "tcp://plc{number}.invalid"\n'
    )


@pytest.fixture
def folder(tmp_path):
    for name, text in {"acme": UNIT, "common": COMMON, "c1": own(1), "c2": own(2)}.items():
        (tmp_path / f"{name}.toml").write_text(text)
    return tmp_path


def edited(folder, name, old, new):
    path = folder / f"{name}.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def with_lines(folder, *lines):
    return load_site(folder / "c1.toml", own(1) + "\n".join(lines))


def test_a_site_is_its_name_and_its_address(folder):
    site = load_site(folder / "c2.toml")
    ac = site.devices["ac"]
    assert (site.site.name, ac.url, ac.id, ac.request_gap) == ("c2", "tcp://plc2.invalid", 3, 0.05)
    assert [write.place for write in site.actuators["ac"].writes] == ["ac holding 1", "ac coil 0"]
    assert {*site.sensors} == {"hvac_power", "room_temperature", "ac_coil"}


def test_any_key_can_be_changed_or_removed(folder):
    site = with_lines(
        folder,
        "sensors.room_temperature.address = 9",
        "sensors.hvac_power = false",
        "actuators.ac.write.1.values = [0, 80]",
        "actuators.ac.min_off = false",
        "tariff = [{ price = 0.3 }]",
    )
    point, ac = site.sensors["room_temperature"], site.actuators["ac"]
    assert (point.address, point.scale, "hvac_power" in site.sensors) == (9, 0.1, False)
    assert ([write.values for write in ac.writes], ac.min_off) == ([(0, 80), (0, 1)], 0)
    assert [rate.price for rate in site.tariff] == [0.3]


def test_a_point_that_is_written_out_inherits_no_scale(folder):
    line = 'sensors.room_temperature = { device = "ac", table = "input", address = 8, type = "float32" }'
    assert with_lines(folder, line).sensors["room_temperature"].scale == 1


def test_one_of_several_devices_probes_is_picked_changed_or_dropped(folder):
    def probes(*lines):
        probe = 'devices.probe = { profile = "icpdas-dl100", via = "meter", id = 5 }'
        point = with_lines(folder, probe, *lines).sensors["room_temperature"]
        return point.device, point.scale, point.offset

    assert probes('sensors.room_temperature = { device = "probe", offset = 1 }') == ("probe", 0.01, 1)
    assert probes("sensors.room_temperature = { probe = false, ac.offset = 2 }") == ("ac", 0.1, 2)


def test_a_second_meter_is_not_taken_for_a_second_probe(folder):
    second = 'devices.main = { profile = "eastron-sdm630", via = "meter", id = 7 }'
    with pytest.raises(Refused, match=r'sensors\.hvac_power: .* meter and main .*\.device = "meter"'):
        with_lines(folder, second)
    picked = with_lines(folder, second, 'sensors.hvac_power.device = "main"')
    assert picked.sensors["hvac_power"].device == "main"


def test_an_mqtt_profile_takes_its_topic_and_may_be_outdoors(folder):
    street = 'devices.street = { profile = "tasmota-bme280", url = "mqtt://b.invalid", outdoors = true'
    site = with_lines(folder, street + ', topic = "tele/street" }')
    assert site.sensors["outdoor_humidity"].topic == "tele/street/SENSOR"
    assert site.devices["street"].healthy.topic == "tele/street/LWT"
    with pytest.raises(Refused, match=r'devices\.street\.topic: this profile needs it, like "tele/'):
        with_lines(folder, street + " }")


def test_an_address_from_the_environment_moves_the_units_behind_it(folder, monkeypatch):
    monkeypatch.setenv("AIRWARDEN_DEVICES__METER__URL", "tcp://spare.invalid")
    assert load_site(folder / "c1.toml").devices["ac"].url == "tcp://spare.invalid"


def test_the_later_of_url_and_via_counts(folder):
    (folder / "c3.toml").write_text(
        'extends = "c1.toml"\nsite.name = "c3"\ndevices = { ac.url = "tcp://x.invalid", meter.via = "ac" }'
    )
    assert {device.url for device in load_site(folder / "c3.toml").devices.values()} == {"tcp://x.invalid"}


def test_a_site_that_goes_active_takes_no_other_along(folder):
    edited(folder, "c1", "\nsite.name", '\nsite.mode = "active"\nsite.name')
    edited(folder, "c2", "common.toml", "c1.toml")
    assert load_site(folder / "c2.toml").site.mode == "shadow"


def test_a_path_is_from_the_file_that_names_it(folder):
    (folder / "north").mkdir()
    (folder / "north/c9.toml").write_text(own(9).replace("common.toml", "../common.toml"))
    assert load_site(folder / "north/c9.toml").site.state_dir.resolve() == folder / "kept"


def test_the_standalone_text_outlives_its_files(folder):
    loaded = read_site(folder / "c1.toml")
    text = loaded.text
    for name in ("common", "acme"):
        (folder / f"{name}.toml").unlink()
    assert load_site(folder / "c1.toml", text) == loaded.site


def test_files_from_notepad_read_the_same(folder):
    before = load_site(folder / "c1.toml")
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_site(folder / "c1.toml") == before


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("acme", "scale =", "scael =", "acme.toml: sensors.room_temperature.scael: there is no such key"),
        ("acme", ', type = "int16"', "", "acme.toml: sensors.room_temperature.type: a sensor must say"),
        ("acme", '"coil"', '"coils"', "acme.toml: actuator.write[2].table: 'coils' is not allowed"),
        ("acme", '"50ms"', "50", "acme.toml: device.request_gap: 50 is not a duration"),
        ("acme", "[actuator]", "[actuater]", "acme.toml: actuater: a profile has no such table; did you"),
        ("acme", 'source = "Its manual"', "", "acme.toml: profile.source: it is missing"),
        ("acme", '["sensors.room_', '["sensors.rom_', "acme.toml: profile.unconfirmed: there is no point"),
        ("acme", "0.1", "0,1", "acme.toml: line 11"),
        ("acme", "fallback = 1", "", "c1.toml: actuators.ac.fallback: it is missing (it is not in acme.toml"),
        ("acme", "[profile]", 'extends = "acme.toml"\n[profile]', "acme.toml: extends: these go in a circle"),
        ("common", "[10, 28]", "[28, 10]", "common.toml: limits.temperature: write it as [lowest, highest]"),
        ("common", "0.1", '"cheap"', "common.toml: tariff[1].price: it must be a number"),
        ("common", "[0, 2]", "[2, 0]", "common.toml: actuators.ac.kw: levels go from off upward"),
        (
            "common",
            "ac.kw = [0, 2]",
            "",
            "c1.toml: actuators.ac.kw: it is missing; the profile acme.toml asks",
        ),
        ("common", "sdm630", "sdm63", "common.toml: devices.meter.profile: no profile is named"),
        ("common", "acme.toml", "acme", 'your own is written like "acme.toml"'),
        ("common", "acme.toml", "lost.toml", "common.toml: devices.ac.profile: "),
        ("common", 'via = "meter"', 'via = "metre"', "common.toml: devices.ac.via: no device is named"),
        ("common", "[site]", 'extends = "c1.toml"\n[site]', "common.toml: extends: these go in a circle"),
        ("c1", "common.toml", "acme.toml", "acme.toml: profile: this is a profile, not a site file"),
        ("c1", '"common.toml"', '["common.toml"]', "c1.toml: extends: it must be the name of one file"),
        ("c1", "devices.meter.url", "#", "c1.toml: devices.meter.url: it is missing"),
        ("c1", "tcp://plc1.invalid", "", "c1.toml: devices.meter.url: write it as"),
        ("c1", "\n", "\r", "end in a carriage return alone"),
        ("common", "[site]", "```toml\n[site]", "common.toml: line 1, column 1: Invalid statement; remove"),
        ("c1", "site.name", "#", "c1.toml: site.name: it is missing"),
        (
            "c1",
            'extends = "common.toml"\nsite.',
            '[site]\nextends = "common.toml"\n',
            "above the first table",
        ),
    ],
)
def test_a_mistake_is_told_under_the_file_that_has_it(folder, name, old, new, said):
    edited(folder, name, old, new)
    with pytest.raises(Refused) as refusal:
        load_site(folder / "c1.toml")
    assert said in str(refusal.value)


def test_an_unconfirmed_address_is_named_until_the_site_gives_its_own(folder):
    (said,) = unconfirmed(read_site(folder / "c1.toml"))
    assert "of ac are unconfirmed by the maker: room_temperature." in said
    assert [
        *unconfirmed(read_site(folder / "c1.toml", own(1) + "sensors.room_temperature.address = 3"))
    ] == []


def test_a_folder_is_its_sites_and_a_broken_one_spoils_no_other(folder):
    (folder / "c0.toml").write_text("[site\n")
    (folder / "c1.bench.toml").write_text(own(1))
    members = load_fleet([folder, folder / "c2.toml"])
    assert [
        (member.site.site.name if member.site else member.path.name, bool(member.site)) for member in members
    ] == [
        ("c0.toml", False),
        ("c1", True),
        ("c2", True),
    ]
    assert "c0.toml: line 1" in members[0].refusal


def test_a_mistake_in_the_common_file_is_told_once(folder):
    edited(folder, "common", "[10, 28]", "[28, 10]")
    with pytest.raises(Refused) as refusal:
        load_sites([folder])
    assert len(str(refusal.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"c2"', '"c1"', "site.name: {} also has the name 'c1'"),
        (
            "plc2.invalid",
            "PLC1.invalid:502",
            "actuators.ac.write: {} also writes ac holding 1 at plc1.invalid",
        ),
    ],
)
def test_two_files_that_claim_one_thing_are_both_refused(folder, old, new, said):
    (folder / "c3.toml").write_text(own(3))
    edited(folder, "c2", old, new)
    first, second, third = load_fleet([folder])
    assert first.refusal.startswith(f"{first.path}: {said.format(second.path)}")
    assert second.refusal.startswith(f"{second.path}: {said.format(first.path)}")
    assert third.site


def test_check_takes_a_folder(folder):
    done = airwarden("check", folder)
    assert (done.returncode, done.stdout.count("unconfirmed")) == (0, 1)
    assert "c2, shadow, at plc2.invalid:502" in done.stdout
    edited(folder, "c2", "\nsite.name", '\nsite.policy = "lost.onnx"\nsite.name')
    done = airwarden("check", folder)
    assert (done.returncode, "c2.toml: site.policy" in done.stderr) == (2, True)
    assert "c1, shadow" in done.stdout


def test_check_shows_what_was_filled_in_but_no_password(folder):
    with (folder / "c1.toml").open("a") as file:
        file.write('devices.a.url = "mqtt://me:hunter2@b.invalid"\n')
        file.write('devices.b = { url = "mqtt://c.invalid", username = "me", password = "hunter2" }\n')
    said = airwarden("check", folder / "c1.toml").stdout
    assert "ac: acme.toml, Acme cooler. It is untried on hardware." in said
    assert "room_temperature: ac input 3" in said
    expanded = airwarden("check", folder / "c1.toml", "--expand").stdout
    assert tomllib.loads(expanded)["sensors"]["hvac_power"]["address"] == 0x34
    assert "hunter2" not in said + expanded


@pytest.mark.parametrize(
    ("name", "old", "new", "key", "meant"),
    [
        ("common", "ac.kw", "ac.kW", "actuators.ac.kW", "kw"),
        ("common", 'profile = "acme', 'profil = "acme', "devices.ac.profil", "profile"),
        ("common", "via", "vai", "devices.ac.vai", "via"),
        ("c1", "extends", "extend", "extend", "extends"),
    ],
)
def test_a_misspelt_key_is_named_and_not_what_it_leaves_missing(folder, name, old, new, key, meant):
    edited(folder, name, old, new)
    with pytest.raises(Refused) as refusal:
        load_site(folder / "c1.toml")
    (line,) = str(refusal.value).splitlines()
    assert f"{name}.toml: {key}: there is no such key here; did you mean {meant}?" in line
