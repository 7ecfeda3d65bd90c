"""Latches, lockouts and as-found values outlive lost files, failing disks and new names."""

import json
import os
import shutil
import subprocess
from datetime import timedelta

import pytest

from controller.journal import Reader, journal_path, state_file
from controller.state import retained
from controller.state.orders import Orders
from tests.daemon.stepped import QUIET, actuator_writes, changed, cut_short, read_only, renamed, without_plc
from tests.rig import wait_until


def fire(site):
    with site.sim.inject("trip", "fire"):
        site.run(10)
    site.run(10)


def stays_out_until_resume(site, edited=None):
    """It returns what the alarms said meanwhile."""
    before = site.sim.writes
    site.hold(fan=2)
    site.start(edited).run(60)
    site.kill()
    site.start(edited).run(60)
    said = " ".join(site.alarms.values())
    assert (site.sim.writes, site.sim.in_charge, "`airwarden resume`" in said) == (before, "plc", True)
    Orders(edited or site.site).give("resume")
    site.run(60)
    assert (site.sim.in_charge, site.alarms) == ("remote", {})
    return said


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m,mode=750", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this account may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(4096))


def emptied(path):
    path.write_text("{}")


@pytest.mark.parametrize("new_name", [None, "plant room"])
@pytest.mark.parametrize("spoil", [os.unlink, cut_short, emptied])
def test_a_start_that_cannot_show_that_nothing_was_latched_waits(stepped, spoil, new_name):
    site = stepped(changes=QUIET)
    fire(site)
    site.kill()
    spoil(state_file(site.site, "state.json"))
    edited = new_name and changed(site.site, "site", name=new_name)
    assert "A latch may have been lost" in stays_out_until_resume(site, edited)


def test_a_journal_alone_shows_that_a_site_is_not_new_and_an_empty_directory_that_it_is(stepped):
    site = stepped(changes=QUIET)
    fire(site)
    site.stop()
    for file in site.site.site.state_dir.glob("*.json"):
        file.unlink()
    stays_out_until_resume(site)
    site.stop()
    shutil.rmtree(site.site.site.state_dir)
    site.start()
    assert site.sim.in_charge == "remote"


def test_other_equipment_in_the_same_directory_is_not_held_up(stepped):
    burnt = stepped(changes=QUIET)
    fire(burnt)
    burnt.orders.give("lockout", "fan", reason="smoke damage")
    burnt.stop()
    other = stepped(changes=QUIET | {"site.name": "other", "site.state_dir": str(burnt.site.site.state_dir)})
    other.reach(fan=2)
    assert not other.alarms


@pytest.mark.parametrize(
    "edit",
    [
        lambda site: renamed(site, "interlocks", fire="fire_panel"),
        lambda site: renamed(site, "interlocks", fire=None),
        lambda site: changed(site, "site", name="plant room"),
    ],
    ids=["interlock renamed", "interlock deleted", "site renamed"],
)
def test_a_latch_outlives_any_renaming_and_does_not_come_back_once_resumed(stepped, edit):
    site = stepped(changes=QUIET)
    fire(site)
    site.stop()
    assert "fire has tripped" in stays_out_until_resume(site, edit(site.site))
    site.stop()
    site.start()
    assert site.sim.in_charge == "remote"


def test_a_latch_outlives_a_reload_that_renames_its_interlock(stepped):
    site = stepped(changes=QUIET)
    fire(site)
    site.daemon.reload(renamed(site.site, "interlocks", fire="fire_panel"))
    site.run(60)
    assert site.sim.in_charge == "plc"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_latch_that_a_read_only_disk_did_not_take_is_not_lost(stepped, monkeypatch, ending):
    site = stepped(changes=QUIET)
    with read_only(monkeypatch):
        fire(site)
        getattr(site, ending)()
    assert "could not be written" in stays_out_until_resume(site)


@pytest.fixture
def reboot(tmp_path, monkeypatch):
    """The next start is in another boot, so many minutes later, and finds no mark in any folder."""
    monkeypatch.setattr(retained, "BOOT_ID", boot_id := tmp_path / "boot_id")
    boot_id.write_text("first")

    def again(site, minutes):
        boot_id.write_text("second")
        for variable in retained.MARK_FOLDERS:
            monkeypatch.setenv(variable, str(tmp_path / "empty"))
        site.wall_step = timedelta(minutes=minutes)

    return again


@pytest.mark.parametrize(("ending", "minutes"), [("stop", 20), ("kill", 20), ("kill", -60)])
def test_a_latch_that_no_disk_took_is_not_lost_in_a_reboot(reboot, stepped, monkeypatch, ending, minutes):
    site = stepped(changes=QUIET)
    with read_only(monkeypatch):
        fire(site)
        getattr(site, ending)()
    reboot(site, minutes)
    assert "a power cut or a failed disk" in stays_out_until_resume(site)


@pytest.mark.parametrize(
    ("ending", "minutes", "changes"),
    [
        ("stop", 600, {}),
        ("kill", 10, {}),
        ("kill", 600, without_plc()),
        ("kill", 600, {"interlocks.fire.latch": False}),
    ],
    ids=["shut down", "short power cut", "no PLC", "nothing latches"],
)
def test_other_reboots_need_no_resume(reboot, stepped, ending, minutes, changes):
    site = stepped(changes=QUIET | changes)
    getattr(site, ending)()
    reboot(site, minutes)
    site.start().run(30)
    assert site.daemon.summary == "Airwarden is in control."


@pytest.mark.parametrize("has_run", [True, False])
def test_a_start_on_a_read_only_disk_stays_out(stepped, monkeypatch, has_run):
    site = stepped(changes=QUIET, start=has_run)
    site.stop()
    with read_only(monkeypatch):
        site.start().run(30)
    assert (site.sim.in_charge, "Mend the disk" in site.alarms["state:lost"]) == ("plc", True)


def test_a_latch_is_saved_as_soon_as_the_disk_takes_it(stepped, monkeypatch):
    site = stepped(changes=QUIET)
    with read_only(monkeypatch):
        fire(site)
    site.run(10)
    site.kill()
    assert "A latch may" not in stays_out_until_resume(site)


def test_a_pulse_that_only_the_gate_sees_is_latched(stepped, monkeypatch):
    site = stepped(changes=QUIET)
    before, poll, pulses = actuator_writes(site.rig), site.daemon.field.poll, []
    with monkeypatch.context() as patch:
        patch.setattr(
            site.daemon.field, "poll", lambda: (poll(), pulses.append(site.sim.inject("trip", "fire")))[0]
        )
        site.hold(fan=2)
        site.run(10)
    pulses[0].clear()
    assert (site.sim.in_charge, actuator_writes(site.rig)) == ("plc", before)
    site.kill()
    stays_out_until_resume(site)


def test_on_a_full_disk_latches_are_saved_and_orders_work(small_disk, stepped):
    site = stepped(changes=QUIET | {"site.state_dir": str(small_disk)})
    fill(small_disk)
    for level in [1, 2] * 10:  # more orders than there are spare files
        site.orders.give("hold", "fan", level=level, lasts_s=1e9)
        fill(small_disk)
        site.run(10)
        assert site.sim.levels["fan"] == level
    for words in (["lockout", "heater", "--reason", "new element"], ["hold", "fan=1"]):
        assert site.rig.cli(*words).returncode == 0
    fire(site)
    assert ("new element" in site.alarms["lockout:heater"], "state" in site.alarms) == (True, False)
    site.kill()
    fill(small_disk)
    site.start().run(30)
    assert (site.sim.in_charge, "state:lost" in site.alarms) == ("plc", False)
    fill(small_disk)
    assert site.rig.cli("resume").returncode == 0
    site.run(30)
    status = site.rig.cli("status")
    assert (site.sim.in_charge, status.returncode) == ("remote", 1), status.stdout


@pytest.mark.parametrize(
    ("edit", "name"),
    [
        (lambda site: changed(site, "site", name="plant room"), "heater"),
        (lambda site: renamed(site, "actuators", heater="element"), "element"),
        (lambda site: renamed(changed(site, "site", name="b"), "actuators", heater="element"), "element"),
    ],
    ids=["site", "unit", "both"],
)
def test_a_lockout_follows_the_equipment_and_is_lifted_by_its_new_name(stepped, edit, name):
    site = stepped(changes=QUIET, start=False)
    site.orders.give("lockout", "heater", reason="hands inside")
    orders = Orders(edited := edit(site.site))
    for unit in (name, "fan"):
        orders.give("hold", unit, level=1, lasts_s=1e9)
    site.start(edited).run(60)
    assert (site.written("heater"), site.sim.levels["fan"]) == ([], 1)
    assert "hands inside" in site.alarms[f"lockout:{name}"]
    orders.withdraw("lockout", name)
    site.until(lambda: site.sim.levels["heater"], 60)


def test_a_damaged_lockout_follows_a_renamed_site_too(stepped):
    site = stepped(changes=QUIET)
    site.orders.give("lockout", "fan", reason="belt")
    site.stop()
    cut_short(state_file(site.site, "order.lockout.fan.json"))
    site.start(changed(site.site, "site", name="plant room"))
    assert "lockout:fan" in site.alarms


def taken_container(stepped, owners=243):
    site = stepped("container", {"limits.temperature": [5, 40], "limits.module_temperature": 60}, start=False)
    site.sim.poke("north", "holding", 6, owners)
    site.start().reach(ac_north=0)
    assert site.sim.peek("north", "holding", 6) == 270
    return site


@pytest.mark.parametrize("mishap", ["state lost", "site renamed", "unit renamed"])
def test_the_owners_setpoint_is_put_back_after_a_crash_and_a_mishap(stepped, mishap):
    site = taken_container(stepped)
    site.kill()
    edited = {
        "site renamed": changed(site.site, "site", name="box 7"),
        "unit renamed": renamed(site.site, "actuators", ac_north="ac_1"),
    }.get(mishap)
    if mishap == "state lost":
        state_file(site.site, "state.json").unlink()
        site.orders.give("resume")
    site.start(edited).run(400)
    site.stop()
    assert site.sim.peek("north", "holding", 6) == 243


def test_an_alarm_says_so_when_the_owners_setpoint_is_lost(stepped):
    site = taken_container(stepped)
    site.kill()
    for file in site.site.site.state_dir.glob("*.json"):
        file.unlink()
    assert "as-found values of ac_north, ac_south are lost" in site.start().alarms["state:lost"]


def test_with_no_plc_a_fire_names_the_setpoints_that_are_left_behind(stepped):
    site = taken_container(stepped)
    before = actuator_writes(site.rig)
    fire(site)
    assert "ac_north at a setpoint of 27 °C" in site.alarms["stranded"]
    site.stop()
    assert "but at a setpoint of 27 °C" in site.events("not released")[0]["text"]
    assert actuator_writes(site.rig) == before


def test_a_trip_is_an_alarm_of_its_own_whose_sentence_follows_the_contact(stepped):
    site = stepped(changes=QUIET)
    with site.sim.inject("exception", "fire", 4):
        site.run(30)
    with site.sim.inject("trip", "fire"):
        site.run(30)
        assert "cleared" not in site.alarms["interlock:fire"]
    site.run(30)
    assert "cleared. When it is safe, run `airwarden resume`" in site.alarms["interlock:fire"]
    live = json.loads(state_file(site.site, "live.json").read_text())
    assert (live["interlocks"], live["authority"]) == ({"fire": "cleared"}, "interlocked")
    with Reader(journal_path(site.site)) as journal:
        first, second = [alarm for alarm in journal.alarms() if alarm.key == "interlock:fire"]
    assert ("cannot be read" in first.cause, "has tripped" in second.cause) == (True, True)
    assert first.end == second.start


def test_the_reason_for_a_lockout_stays_text(live):
    rig = live(simulate=False)
    reason = os.fsdecode(b"caf\xe9 \x1b[2J\x1b]0;gone\x07 belt\n" + "교체".encode())
    assert rig.cli("lockout", "fan", "--reason", reason).returncode == 0
    shown = rig.cli("status").stdout
    assert "caf\ufffd \ufffd[2J\ufffd]0;gone\ufffd belt 교체" in shown


def test_a_copy_of_a_site_file_with_the_same_name_is_refused(live):
    rig, other = live(QUIET), live(QUIET, simulate=False)
    daemon = rig.run()
    wait_until(lambda: rig.sim.in_charge == "remote")
    original, rig.path = rig.path, shutil.copy(other.path, rig.folder / "copy.toml")
    refusals = [rig.cli("status"), rig.cli("resume")]
    daemon.stop()
    for refused in [*refusals, rig.cli("run")]:
        assert (refused.returncode, f"{original} has the name" in refused.stderr) == (2, True)
    original.unlink()  # now it is the same site, moved and edited
    assert rig.cli("resume").returncode == 0
