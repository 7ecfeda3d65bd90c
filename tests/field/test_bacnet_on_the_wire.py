"""The daemon against a building system, through a relay that sees each frame.

The building system is the simulator, and then rusty-bacnet. That listens on every interface, so for it this
file runs itself again in a network namespace that has only loopback.
"""

import asyncio
import fcntl
import os
import select
import shutil
import socket
import struct
import subprocess
import sys
import threading
from importlib.util import find_spec

import pytest

from controller.daemon import Daemon
from controller.field.field import Field
from controller.site import load_site
from tests.rig import wait_until

NAMESPACE = os.readlink("/proc/self/ns/net") if sys.platform == "linux" else ""
INSIDE = os.environ.get("OUTER_NETWORK", NAMESPACE) != NAMESPACE
SIOCSIFFLAGS, UP = 0x8914, 1
WRITE_PROPERTY, OUT_OF_RESOURCES = 15, 9
OUTPUTS = ("analog-output,1", "analog-output,2", "analog-output,3")
READINGS = [
    (62, 24.6),
    (29, 50),
    (96, 600),
    (219, 20),
    (219, 40),
    (64, 68),
    (29, 50),
    (47, 7000),
]  # unit, value
CHANGES = {"site.tick": "0.1s", "devices.bms.timeout": "0.5s", "require": None, "site.stagger": None}
CHANGES |= dict.fromkeys(("devices.city", "sensors.outdoor_pm25", "sensors.outdoor_pm10"))


class Simulated:
    def __init__(self, made):
        self._sim = made.sim
        self._sim.inject("deaf-plc")  # so that only Airwarden can empty its slots

    def ours(self):
        return [self._sim.object_at("bms", name).slots.get(10) for name in OUTPUTS]

    def fire(self):
        self._sim.inject("trip", "fire")

    def override(self):
        self._sim.inject("overridden", "supply_fan", 8)

    def take_out_of_service(self):
        self._sim.inject("out-of-service", "room_temperature")


class Rusty:
    def __init__(self, made):
        import rusty_bacnet

        self._lib, self._loop, device = rusty_bacnet, asyncio.new_event_loop(), made.site.devices["bms"]
        self._server = server = rusty_bacnet.BACnetServer(
            device.id, interface="127.0.0.1", port=device.endpoint.port, broadcast_address="127.0.0.1"
        )
        for instance, (unit, value) in enumerate(READINGS, 1):
            server.add_analog_input(instance, f"Input {instance}", unit, value)
        for instance in (1, 2, 3):
            server.add_analog_output(instance, f"Output {instance}", 98)
        server.add_analog_value(1, "Heartbeat", 95)
        server.add_binary_input(1, "Fire")
        self._call(server.start)
        made.callback(self._loop.close)
        made.callback(self._call, server.stop)

    def _call(self, method, *args, **options):
        async def call():
            return await method(*args, **options)

        return self._loop.run_until_complete(call())

    def _object(self, kind, instance=1):
        return self._lib.ObjectIdentifier(getattr(self._lib.ObjectType, kind), instance)

    def _write(self, kind, key, value, priority=None):
        key = getattr(self._lib.PropertyIdentifier, key)
        self._call(
            self._server.write_property_local, self._object(kind), key, value, priority, source_object=None
        )

    def ours(self):
        key, read = self._lib.PropertyIdentifier.PRIORITY_ARRAY, self._server.read_property
        return [self._call(read, self._object("ANALOG_OUTPUT", n), key, 10).value for n in (1, 2, 3)]

    def fire(self):
        active = self._lib.PropertyValue.enumerated(1)
        self._call(self._server.set_present_value_local, self._object("BINARY_INPUT"), active)

    def override(self):
        self._write("ANALOG_OUTPUT", "PRESENT_VALUE", self._lib.PropertyValue.real(73), 8)

    def take_out_of_service(self):
        self._write("ANALOG_INPUT", "OUT_OF_SERVICE", self._lib.PropertyValue.boolean(True))


class Relay(threading.Thread):
    """`fault` makes it "silent" or "abort". It keeps the service and the data of each request."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.near, self.far = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        self.near.bind(("127.0.0.1", 0))
        self.far.connect(("127.0.0.1", port))
        self.requests, self.fault, self.open = [], None, True
        self.start()

    def run(self):
        with self.near, self.far:
            while self.open:
                ready = select.select([self.near, self.far], [], [], 0.1)[0]
                if self.near in ready:
                    data, client = self.near.recvfrom(2048)
                    self.requests.append((data[:2], data[9], data[10:]))
                    if self.fault == "abort":
                        self.near.sendto(
                            bytes([0x81, 0x0A, 0, 9, 1, 0, 0x71, data[8], OUT_OF_RESOURCES]), client
                        )
                    elif not self.fault:
                        self.far.send(data)
                if self.far in ready:
                    self.near.sendto(self.far.recv(2048), client)

    def stop(self):
        self.open = False
        self.join()

    @property
    def writes(self):
        return [data for _, service, data in self.requests if service == WRITE_PROPERTY]


@pytest.fixture
def bench(rig):
    if INSIDE:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
    made = rig("air-handler", CHANGES, simulate=not INSIDE, speed=0.1)
    made.building = (Rusty if INSIDE else Simulated)(made)
    port = made.site.devices["bms"].endpoint.port
    made.relay = Relay(port)
    made.callback(made.relay.stop)
    text = made.path.read_text().replace(f":{port}", f":{made.relay.near.getsockname()[1]}")
    made.path.write_text(text.replace('mode = "shadow"', 'mode = "active"'))
    made.site, made.shadow = load_site(made.path), load_site(made.path, text)
    return made


def tick_until(daemon, condition):
    wait_until(lambda: daemon.tick() and condition())


def test_readings_come_in_their_units_and_the_objects_can_be_listed(bench):
    with Field(bench.shadow) as field:
        poll = field.poll()
        assert (poll.alarms, poll.readings["fire"], None in poll.levels.values()) == ({}, False, False)
        if INSIDE:
            wanted = {"room_temperature": 24.6, "outdoor_temperature": 20, "hvac_power": 7, "pm25": 20}
            assert wanted.items() <= poll.readings.items()
        bench.building.take_out_of_service()
        assert "out of service" in field.poll().problems["room_temperature"]
        assert len(list(field.drivers["bms"].listing("bms", field.site.devices["bms"]))) == 13 + 1


def test_the_slots_are_empty_after_a_stop_and_in_a_fire(bench):
    building, relay = bench.building, bench.relay
    with Daemon(bench.site) as daemon:
        tick_until(daemon, lambda: None not in building.ours())
        building.override()
        tick_until(daemon, lambda: "priority 8" in str(daemon.alarms.active))
        assert not [key for key in daemon.alarms.active if key.startswith("disobeys")]
    assert building.ours() == [None] * 3

    with Daemon(bench.site) as daemon:
        tick_until(daemon, lambda: None not in building.ours())
        building.fire()
        before = len(relay.writes)
        for _ in range(3):
            daemon.tick()
            assert building.ours() == [None] * 3
    assert relay.writes[before:]
    assert all(
        data.endswith(b"\x3e\x00\x3f\x49\x0a") for data in relay.writes[before:]
    )  # NULL, at priority 10
    assert {kind for kind, *_ in relay.requests} == {b"\x81\x0a"}  # never a broadcast


def test_slots_left_by_a_kill_are_a_critical_alarm_in_shadow_until_release_empties_them(bench):
    running = bench.run()
    wait_until(lambda: None not in bench.building.ours())
    running.kill()
    before = len(bench.relay.writes)
    with Daemon(bench.shadow) as daemon:
        tick_until(daemon, lambda: daemon.alarms.critical)
        assert "priority" in str(daemon.alarms.active)
    assert (len(bench.relay.writes), None in bench.building.ours()) == (before, False)
    released = bench.cli("release")
    assert (released.returncode, bench.building.ours()) == (0, [None] * 3), released.stderr


@pytest.mark.parametrize(("fault", "words"), [("silent", "no reply"), ("abort", "aborts")])
def test_a_device_that_fails_is_an_alarm_in_that_tick(bench, fault, words):
    with Daemon(bench.shadow) as daemon:
        daemon.tick()
        bench.relay.fault = fault
        daemon.tick()
        assert words in daemon.alarms.active["device:bms"].cause
    assert bench.relay.writes == []


def test_the_port_of_other_software_is_not_needed_and_is_an_alarm_if_it_is_asked_for(bench):
    device = bench.shadow.devices["bms"]
    taken = {"bms": device.model_copy(update={"local_port": device.endpoint.port})}
    with Daemon(bench.shadow.model_copy(update={"devices": taken})) as daemon:
        daemon.tick()
        assert "is taken" in daemon.alarms.active["device:bms"].cause


@pytest.mark.skipif(INSIDE or not find_spec("rusty_bacnet"), reason="it needs rusty-bacnet")
def test_all_of_this_holds_against_rusty_bacnet(tmp_path):
    unshare = [shutil.which("unshare") or pytest.skip("unshare is not installed"), "--map-root-user", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this machine gives no network namespace")
    pytest_ = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path,
        __file__,
    ]
    environment = os.environ | {"OUTER_NETWORK": NAMESPACE}
    done = subprocess.run([*unshare, *pytest_], env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "6 passed" in done.stdout, done.stdout + done.stderr
