"""The process around the ticks: the beat, systemd's watchdog, reloads and the log."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time
from datetime import datetime, timedelta
from itertools import pairwise
from queue import SimpleQueue

import pytest
from apscheduler.schedulers import base

from controller.daemon import Daemon
from controller.daemon.logs import configure_logs, log
from controller.daemon.scan_timer import ScanTimer
from controller.daemon.service import Service
from tests.daemon.stepped import QUIET
from tests.rig import PATIENCE_S, wait_until


@pytest.fixture
def systemd():
    """The socket that systemd would listen on."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        listener.settimeout(PATIENCE_S)
        yield listener


def notify_socket(listener):
    return "@" + listener.getsockname()[1:].decode()


def hear(listener, word):
    while word not in (message := listener.recv(4096).decode()):
        pass
    return message


def unheard(listener):
    messages = []
    listener.setblocking(False)
    try:
        while True:
            messages.append(listener.recv(4096).decode())
    except BlockingIOError:
        listener.settimeout(PATIENCE_S)
    return messages


@pytest.mark.parametrize("step", [timedelta(hours=-1), timedelta(hours=1), timedelta(days=57 * 365)])
def test_the_beat_neither_stalls_nor_races_when_the_wall_clock_steps(monkeypatch, step):
    beats_s = []

    class Stepping(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + step * stepped

    stepped = False
    monkeypatch.setattr(base, "datetime", Stepping)
    began_s = time.monotonic()
    timer = ScanTimer(0.1, lambda: beats_s.append(time.monotonic()))
    try:
        wait_until(lambda: len(beats_s) >= 2)
        stepped = True
        wait_until(lambda: len(beats_s) >= 6)
    finally:
        timer.close()
    assert len(beats_s) <= (beats_s[-1] - began_s) / 0.1


def test_beats_missed_in_a_pause_are_not_made_up():
    beats_s = []

    def beat():
        beats_s.append(time.monotonic())
        time.sleep(1.0 * (len(beats_s) == 1))

    timer = ScanTimer(0.1, beat)
    wait_until(lambda: len(beats_s) >= 5)
    timer.close()
    assert sum(later - earlier for earlier, later in pairwise(beats_s[1:5])) > 0.1


def test_only_completed_ticks_feed_the_watchdog_and_the_heartbeat(live, systemd):
    rig = live(QUIET)
    daemon = rig.run(env={"NOTIFY_SOCKET": notify_socket(systemd)})
    assert "WATCHDOG_USEC=30000000" in hear(systemd, "READY=1")
    assert "in control" in hear(systemd, "WATCHDOG=1")
    wait_until(lambda: rig.sim.in_charge == "remote")

    with rig.sim.inject("late", "bms", 5, times=1) as hang:
        wait_until(lambda: hang.times == 0)
        unheard(systemd)
        wait_until(lambda: rig.sim.in_charge == "plc")
        assert not unheard(systemd)
    hear(systemd, "WATCHDOG=1")
    daemon.send_signal(signal.SIGTERM)
    hear(systemd, "STOPPING=1")
    assert daemon.wait(PATIENCE_S) == 0


def test_ticks_that_keep_failing_end_in_a_hand_back_and_an_exit(live, systemd, monkeypatch):
    rig, tick, fails = live(QUIET), Daemon.tick, iter([False, True, True, False, True, True, True])
    monkeypatch.setenv("NOTIFY_SOCKET", notify_socket(systemd))
    monkeypatch.setattr(Daemon, "tick", lambda daemon: 1 / 0 if next(fails) else tick(daemon))
    with pytest.raises(SystemExit, match="1"):
        Service(rig.path, SimpleQueue()).run()
    assert sum("WATCHDOG=1" in message for message in unheard(systemd)) == 2
    assert rig.written("remote")[-1] == 0


def test_a_bad_reload_changes_nothing_and_a_good_one_takes_effect(live):
    rig = live(QUIET | {"devices.weather.username": "plant", "actuators.cooling.min_off": "0s"})
    daemon = rig.run(env={"AIRWARDEN_DEVICES__WEATHER__PASSWORD": "hunter2"})
    wait_until(lambda: rig.sim.in_charge == "remote")
    good = rig.path.read_text()
    (rig.folder / "cut.onnx").write_bytes(b"\x08")
    hot = good.replace("[5, 40]", "[5, 15]")

    for count, (text, cause) in enumerate(
        [(hot + "[limits", "TOML"), (hot.replace('"rules"', '"cut.onnx"'), "cut.onnx")], 1
    ):
        rig.path.write_text(text)
        daemon.send_signal(signal.SIGHUP)
        wait_until(lambda: daemon.log.count('"reload refused"') == count)  # noqa: B023
        assert cause in [event for event in daemon.events if event["event"] == "reload refused"][-1]["text"]
    assert not rig.written("cooling")

    rig.path.write_text(hot)
    daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: rig.sim.levels["cooling"])
    wait_until(
        lambda: any(
            (event["event"], event.get("key")) == ("alarm ended", "reload") for event in daemon.events
        )
    )
    assert 0 not in rig.written("remote")
    daemon.stop()
    kept = b"".join(file.read_bytes() for file in rig.site.site.state_dir.iterdir())
    assert b"hunter2" not in kept + daemon.log.encode()


def test_the_log_is_strict_json_in_a_file_and_plain_lines_on_a_terminal(capsys):
    configure_logs()
    log.info("reading", value=float("nan"))
    assert json.loads(capsys.readouterr().err, parse_constant=pytest.fail)["value"] is None

    screen, terminal = pty.openpty()
    script = "from controller.daemon.logs import *; configure_logs(); log.info('takeover', unit='fan')"
    subprocess.run([sys.executable, "-c", script], stderr=terminal, check=True)
    line = os.read(screen, 1000).decode()
    os.close(screen), os.close(terminal)
    assert ("takeover" in line, "{" in line) == (True, False)
