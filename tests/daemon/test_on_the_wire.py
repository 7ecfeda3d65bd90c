"""The real `airwarden run` and its fellow commands, judged by the frames that the devices hear."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from controller.core.rulebook import Rulebook
from controller.journal import Reader, journal_path
from tests.daemon.stepped import QUIET, actuator_writes, without_plc
from tests.rig import PATIENCE_S, wait_until


def stubborn_policy(site, path, **levels):
    """A real ONNX policy that proposes these levels whatever it reads."""
    export = pytest.importorskip("models.export")
    book = Rulebook(site)
    wanted = (book.equipment.modes == [levels.get(name, 0) for name in book.equipment.names]).all(axis=1)
    layers = [(np.zeros((1, len(wanted))), wanted.astype(float))]
    export.export(export.Network(["room_temperature"], np.zeros(1), np.ones(1), layers), book, path)


def decisions(rig):
    with Reader(journal_path(rig.site)) as journal:
        return list(journal.decisions())


def ticks_pass(rig, count=5):
    def polls():
        return sum("room_temperature" in frame.points for frame in rig.sim.frames)

    began = polls()
    wait_until(lambda: polls() >= began + count)


@pytest.mark.parametrize(
    ("sensor", "reading", "wrong", "words"),
    [
        ("room_temperature", 26, "heater", "room temperature"),
        ("room_humidity", 65, "humidifier", "humidity"),
        ("module_temperatures", [12.5] * 16, "humidifier", "dew point"),
    ],
    ids=["temperature", "humidity", "dew point"],
)
def test_a_proposal_that_would_break_a_limit_is_never_written(live, tmp_path, sensor, reading, wrong, words):
    rig = live({"site.policy": str(tmp_path / "policy.onnx"), "site.decide_every": "0.4s"})
    stubborn_policy(rig.site, tmp_path / "policy.onnx", fan=1, **{wrong: 1})
    for point, value in {"room_temperature": 22.5, "room_humidity": 50, sensor: reading}.items():
        rig.sim.inject("reads", point, value)
    daemon = rig.run()
    wait_until(lambda: rig.written("fan"))
    ticks_pass(rig)
    assert daemon.stop() == 0

    assert not rig.written(wrong)
    made = decisions(rig)[-1]
    assert (made.in_charge, made.source, made.proposed[wrong], made.result[wrong]) == (
        "daemon",
        "policy",
        1,
        0,
    )
    assert any(words in sentence for _, sentence in made.reasons)


def test_a_proposal_inside_min_off_is_never_written(live, tmp_path):
    rig = live(QUIET | {"site.policy": str(tmp_path / "policy.onnx"), "site.decide_every": "0.4s"})
    stubborn_policy(rig.site, tmp_path / "policy.onnx", fan=1, cooling=1)
    rig.sim.poke("hvac", "holding", 0, 1, 1)
    daemon = rig.run()
    wait_until(lambda: rig.sim.in_charge == "remote")
    assert rig.cli("hold", "cooling=0", "--for", "1h").returncode == 0
    wait_until(lambda: rig.written("cooling"))
    assert "hold of cooling has ended" in rig.cli("resume").stdout
    ticks_pass(rig)
    daemon.kill()
    daemon = rig.run()
    wait_until(lambda: any(event["event"] == "takeover" for event in daemon.events))
    ticks_pass(rig)
    daemon.stop()

    assert rig.written("cooling") == [0]
    made = decisions(rig)[-1]
    assert (made.source, made.proposed["cooling"], made.reasons[0][0]) == ("policy", 1, "min_off")


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="mbpoll is not installed")
@pytest.mark.parametrize("kind", ["battery-room", "station"])
def test_a_second_master_reads_back_the_modes_that_the_journal_records(live, kind):
    units = ["cooling"] if kind == "battery-room" else ["blower_1", "blower_2", "blower_3", "ac_1", "ac_2"]
    changes = {f"actuators.{unit}.min_off": "1s" for unit in units}
    changes |= {"site.mode": "shadow", "site.policy": kind, "site.decide_every": "1s"}
    rig = live(changes, kind, speed=600)
    rig.run(env={"AIRWARDEN_SITE__MODE": "active"})
    staged = {name: unit.writes[0] for name, unit in rig.site.actuators.items() if unit.level_count > 2}
    port = rig.site.devices[next(iter(staged.values())).device].endpoint.port
    command = [
        "mbpoll",
        "-0",
        "-1",
        "-o",
        "10",
        "-p",
        str(port),
        "-r",
        "0",
        "-c",
        str(len(staged)),
        "127.0.0.1",
    ]
    read_back = set()

    def two_modes_agree():
        words = re.findall(
            r"^\[\d+\]:\s+(\d+)", subprocess.run(command, capture_output=True, text=True).stdout, re.M
        )
        read_back.add(tuple(map(int, words)))
        ours = [made for made in decisions(rig) if made.in_charge == "daemon"]
        return (
            len({mode for made in ours if any(mode := tuple(made.result[n] for n in staged))} & read_back)
            >= 2
        )

    wait_until(lambda: rig.sim.in_charge == "remote")
    wait_until(two_modes_agree)


def test_the_plc_takes_over_when_ticks_stop_and_a_stop_only_clears_remote(live):
    rig = live(QUIET, transport="rtu")
    daemon = rig.run()
    wait_until(lambda: rig.sim.in_charge == "remote")
    second = rig.cli("run")
    assert (second.returncode, "already running" in second.stderr) == (2, True)

    daemon.send_signal(signal.SIGSTOP)
    wait_until(lambda: rig.sim.in_charge == "plc")
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: rig.sim.in_charge == "remote")
    ticks_pass(rig)
    before = actuator_writes(rig)
    assert daemon.stop() == 0
    assert (rig.sim.in_charge, rig.written("remote")[-1], actuator_writes(rig)) == ("plc", 0, before)
    assert len(daemon.events) == len(daemon.log.splitlines())


def test_shadow_sends_no_write_from_any_command_under_any_fault(live):
    output = {"device": "hvac", "table": "coil", "address": 11}
    releases = {key: level for key, level in without_plc().items() if key.endswith("release")}
    rig = live(
        releases | {"site.mode": "shadow", "actuators.fan.refresh": "0.4s", "alarms": {"output": output}}
    )
    rig.sim.inject("deaf-plc")
    rig.sim.poke("hvac", "coil", 10, 1)
    daemon = rig.run()
    ticks_pass(rig, 2)
    for words in (["hold", "fan=2"], ["commission", "--alarm"], ["resume"]):
        assert rig.cli(*words).returncode == 0
    wait_until(lambda: {"remote", "test"} <= {event.get("key") for event in daemon.events})
    for fault in [("trip", "fire"), ("exception", "cooling", 4), ("reads", "room_temperature", 60)]:
        with rig.sim.inject(*fault):
            ticks_pass(rig, 2)
    daemon.send_signal(signal.SIGHUP)
    ticks_pass(rig, 2)
    assert daemon.stop() == 0

    released, commissioned = rig.cli("release"), rig.cli("commission", input="y\n" * 50)
    assert (released.returncode, "shadow" in released.stdout) == (0, True)
    assert (commissioned.returncode, "shadow" in commissioned.stderr) == (2, True)
    assert {frame.function for frame in rig.sim.frames} <= {1, 2, 3, 4}


def test_during_a_fire_no_refresh_shutdown_or_release_writes_an_actuator(live):
    rig = live(QUIET | without_plc() | {"actuators.fan.refresh": "0.4s"})
    daemon = rig.run()
    wait_until(lambda: len(rig.written("fan")) > 1)
    with rig.sim.inject("trip", "fire"):
        ticks_pass(rig, 2)
        before = actuator_writes(rig)
        ticks_pass(rig)
        assert daemon.stop() == 0
        burning = rig.cli("release")
    latched = rig.cli("release")
    assert [(done.returncode, "fire has tripped" in done.stderr) for done in (burning, latched)] == [
        (1, True)
    ] * 2
    assert actuator_writes(rig) == before


def test_release_after_a_crash_goes_by_the_accepted_site_file_and_waits_out_min_off(live):
    rig = live(QUIET | without_plc() | {"actuators.cooling.min_off": "2s"})
    for words in (["hold", "cooling=0", "fan=1", "heater=1"], ["lockout", "humidifier", "--reason", "leak"]):
        assert rig.cli(*words).returncode == 0
    rig.sim.poke("hvac", "coil", 1, 1)
    daemon = rig.run()
    wait_until(lambda: rig.sim.levels["heater"] == 1)
    daemon.kill()
    rig.path.write_text("[site\n")

    released = rig.cli("release", "--accepted", rig.site.site.state_dir, "--wait")
    assert rig.sim.levels == {"cooling": 1, "fan": 2, "heater": 0, "humidifier": 1}
    assert (released.returncode, "locked out: leak" in released.stderr) == (1, True)
    assert not rig.written("humidifier")


def test_status_tells_scripts_and_people_how_the_site_is(live):
    rig = live(QUIET)
    assert rig.cli("status").returncode == 3
    daemon = rig.run()
    wait_until(lambda: rig.sim.in_charge == "remote")
    wait_until(
        lambda: "Airwarden is in control" in (well := rig.cli("status")).stdout and well.returncode == 0
    )

    assert rig.cli("lockout", "heater", "--reason", "new element").returncode == 0
    ticks_pass(rig, 2)
    warned = rig.cli("status", "--json")
    assert (warned.returncode, json.loads(warned.stdout)["lockouts"]["heater"]["reason"]) == (
        1,
        "new element",
    )
    assert "is lifted" in rig.cli("lockout", "heater", "--lift").stdout

    rig.sim.inject("trip", "fire")
    ticks_pass(rig)
    burning = rig.cli("status")
    assert (burning.returncode, "fire has tripped" in burning.stdout, "heater is" in burning.stdout) == (
        4,
        True,
        False,
    )
    daemon.kill()
    dead = rig.cli("status", "--json")
    assert (dead.returncode, json.loads(dead.stdout)["daemon"]) == (3, "silent")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["hold", "coling=1"], "did you mean cooling"),
        (["hold", "fan=1", "cooling=5"], "0 to 4"),
        (["hold", "fan=1", "--for", "60"], "with a unit"),
        (["lockout", "fan"], "--reason"),
    ],
)
def test_a_bad_order_is_refused_whole(live, words, complaint):
    rig = live(simulate=False)
    refused = rig.cli(*words)
    assert (refused.returncode, complaint in refused.stderr) == (2, True)
    assert not [*rig.site.site.state_dir.glob("*order*")]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_what_root_leaves_in_the_state_directory_belongs_to_the_daemons_user(live):
    with tempfile.TemporaryDirectory() as state_dir:
        os.chown(state_dir, 65534, 65534)
        rig = live({"site.state_dir": state_dir})
        for words in (["hold", "fan=1"], ["lockout", "heater", "--reason", "wiring"], ["release"]):
            assert rig.cli(*words).returncode == 0
        assert {file.stat().st_uid for file in Path(state_dir).iterdir()} == {65534}


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_the_daemon_connects_to_its_devices_and_to_nothing_else(live, tmp_path):
    rig = live({"site.policy": "battery-room", "site.decide_every": "0.4s"})
    calls = "trace=connect,sendto,sendmsg,sendmmsg,listen"
    traced = ["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", tmp_path / "trace"]
    with subprocess.Popen([*traced, sys.executable, "-m", "controller", "run", rig.path]) as tracer:
        try:
            wait_until(lambda: rig.sim.in_charge == "remote")
            wait_until(lambda: sum(made.source == "policy" for made in decisions(rig)) >= 3)
        finally:
            for child in Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split():
                os.kill(int(child), signal.SIGTERM)

    trace = (tmp_path / "trace").read_text()
    reached = {*re.findall(r'sin6?_port=htons\((\d+)\).*?"(.*?)"', trace)}
    assert reached == {(str(device.endpoint.port), "127.0.0.1") for device in rig.site.devices.values()}
    assert "listen(" not in trace


@pytest.mark.parametrize("entry", ["run", "check", "library"])
def test_onnxruntime_is_told_not_to_report_home_before_it_loads(live, tmp_path, entry):
    rig = live({"site.policy": "battery-room"}, simulate=False)
    (tmp_path / "onnxruntime.py").write_text(
        "import os\nos._exit(40 + int(os.environ['ORT_DISABLE_TELEMETRY']))"
    )
    words = ["-m", "controller", entry, rig.path]
    if entry == "library":
        words = ["-c", f"from controller import Controller; Controller.from_file({str(rig.path)!r})"]
    env = os.environ | {"PYTHONPATH": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.run([sys.executable, *words], env=env, timeout=PATIENCE_S).returncode == 41
