"""Against software from elsewhere: Mosquitto, mbpoll and a libmodbus server."""

import getpass
import json
import os
import shutil
import socket
import ssl
import subprocess
import tracemalloc
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from controller.field.field import Field
from controller.field.mqtt.broker import Broker
from controller.field.tls import tls_context
from tests.rig import wait_until

PASSWORD = "1e3 p@ss/word"
WEATHER = '{"temperature": 12.5, "humidity": 60}'


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


def run(name, *words):
    return subprocess.run(
        [program(name), *map(str, words)], check=True, capture_output=True, text=True
    ).stdout


@contextmanager
def serving(*words):
    with subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def mosquitto(made, *settings):
    at, config = made.site.devices["weather"].endpoint, made.folder / "mosquitto.conf"
    lines = [
        f"user {getpass.getuser()}",
        f"listener {at.port} 127.0.0.1",
        *(settings or ["allow_anonymous true"]),
    ]
    config.write_text("\n".join(lines) + "\n")

    def listens():
        with suppress(OSError), socket.create_connection((at.host, at.port)):
            return True

    with serving(program("mosquitto"), "-c", config):
        yield wait_until(listens)


@contextmanager
def connected(device, **options):
    broker = Broker(device, **options)
    try:
        wait_until(lambda: broker.trouble is None)
        yield broker
    finally:
        broker.close()


def send(made, payloads):
    """Publish the weather as fast as a socket takes it, without copying a payload."""
    with socket.create_connection(made.site.devices["weather"].endpoint[1:3]) as connection:
        connection.sendall(b"\x10\x0d\0\4MQTT\4\2\0\0\0\1x")
        connection.recv(4)
        for payload in payloads:
            size = 14 + len(payload)
            length = [
                size >> shift & 127 | 128 * (size >> shift > 127) for shift in range(0, size.bit_length(), 7)
            ]
            connection.sendall(bytes([0x30, *length]) + b"\0\x0csite/weather")
            connection.sendall(payload)
        connection.sendall(b"\xc0\0")  # a ping, whose answer comes after all of them
        connection.recv(2)


def hears(field, sender, text=WEATHER, value=12.5):
    return wait_until(
        lambda: sender.publish("site/weather", text) and field.poll().readings["outdoor_temperature"] == value
    )


def trouble(made):
    with Field(made.site) as field:
        assert not field.wait_for_messages(60)
        return field.poll().problems["outdoor_temperature"]


def test_subscriptions_come_back_after_mosquitto_restarts(rig):
    made = rig("battery-room", simulate=False)
    with Field(made.site) as field:
        for value in (12.5, 13.5):
            with mosquitto(made), connected(made.site.devices["weather"]) as sender:
                hears(field, sender, WEATHER.replace("12.5", str(value)), value)
            wait_until(lambda: field.drivers["weather"].trouble("weather"))


def test_two_of_us_do_not_evict_each_other_and_the_will_is_left_behind(rig):
    made = rig("battery-room", simulate=False)
    device, heard = made.site.devices["weather"], []
    with mosquitto(made), Field(made.site) as one, Field(made.site) as two:
        with connected(device, will=("status", "offline")) as sender:
            assert hears(one, sender) and hears(two, sender)
            assert sender.connections == 1
        with connected(device, topics=["status"], on_message=lambda *message: heard.append(message[1])):
            assert wait_until(lambda: heard) == [b"offline"]


def test_a_restart_ends_the_old_session_so_that_its_will_cannot_come_later(rig):
    made = rig("battery-room", simulate=False)
    device, heard = made.site.devices["weather"], []
    with (
        mosquitto(made),
        connected(device, topics=["status"], on_message=lambda *message: heard.append(message[1])),
    ):
        old = Broker(device, will=("status", "offline"))
        wait_until(lambda: old.trouble is None)
        old._client.loop_stop()  # a power cut: the broker still has the connection
        with connected(device, will=("status", "offline")) as new:
            new.publish("status", "online", retain=True)
            wait_until(lambda: b"online" in heard)
            old._client._reset_sockets()
            new.publish("status", "later")
            wait_until(lambda: b"later" in heard)
            assert heard[heard.index(b"online") :] == [b"online", b"later"]


def test_a_site_can_set_the_client_id_that_an_acl_goes_by_and_a_denied_topic_gets_a_hint(rig):
    made = rig("battery-room", {"devices.weather.client_id": "room7"}, simulate=False)
    (acl := made.folder / "acl").write_text("topic read site/#\npattern write site/%c\n")
    device, heard = made.site.devices["weather"], []
    with (
        mosquitto(made, "allow_anonymous true", f"acl_file {acl}"),
        connected(device, topics=["site/room7"], on_message=lambda *message: heard.append(message[1])),
        connected(device, will=("site/room7", "offline")) as sender,
    ):
        sender.publish("site/room7", "online")
        assert wait_until(lambda: heard) == [b"online"]
    acl.write_text("topic read elsewhere\n")
    with mosquitto(made, "allow_anonymous true", f"acl_file {acl}"), Field(made.site) as field:
        field.drivers["weather"].broker.answered.wait(60)
        assert "ACL" in field.poll().problems["outdoor_temperature"]


def test_a_broker_that_is_unavailable_is_not_blamed_on_the_login(rig):
    made = rig("battery-room", simulate=False)
    with (
        socket.create_server(made.site.devices["weather"].endpoint[1:3]) as server,
        Field(made.site) as field,
    ):
        with server.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(bytes([0x20, 2, 0, 3]))
            field.drivers["weather"].broker.answered.wait(60)
        said = field.poll().alarms["device:weather"]
    assert "server unavailable" in said and "username" not in said


def test_a_flood_leaves_the_newest_value_and_drops_no_trip(rig):
    gas = {"device": "weather", "topic": "site/weather", "json": "gas"}
    made = rig("battery-room", {"interlocks.gas": gas}, simulate=False)
    lines = [json.dumps({"temperature": n / 1000, "humidity": 60, "gas": n == 7000}) for n in range(20_001)]
    with mosquitto(made, "allow_anonymous true", "max_queued_messages 0"), Field(made.site) as field:
        field.drivers["weather"].broker.answered.wait(60)
        send(made, [line.encode() for line in lines])
        wait_until(lambda: field.read(made.site.sensors["outdoor_temperature"]) == 20)
        assert field.contact(made.site.interlocks["gas"]) is True
        first, second = field.poll().readings, field.poll().readings
    assert (first["outdoor_temperature"], first["gas"], second["gas"]) == (20, True, False)


def test_a_huge_message_is_refused_without_being_kept(rig):
    made = rig("battery-room", simulate=False)
    huge = b"1" * 30_000_000
    device = made.site.devices["weather"]
    with mosquitto(made), Field(made.site) as field, connected(device) as sender:
        hears(field, sender)
        tracemalloc.start()
        try:
            send(made, [huge])
            wait_until(lambda: "larger than 256 KiB" in field.poll().problems.get("outdoor_temperature", ""))
            hears(field, sender, WEATHER.replace("12.5", "13.5"), 13.5)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 5_000_000


def test_an_authority_without_extensions_and_a_broker_known_by_another_name_are_taken(rig, tmp_path):
    ca, server = tmp_path / "ca", tmp_path / "server"
    new = ["req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj"]
    run("openssl", *new, "/CN=ca", "-x509", "-keyout", f"{ca}.key", "-out", ca)
    run("openssl", *new, "/CN=broker.test", "-keyout", f"{server}.key", "-out", f"{server}.csr")
    signed_by = ["-CA", ca, "-CAkey", f"{ca}.key", "-CAcreateserial"]
    run("openssl", "x509", "-req", "-in", f"{server}.csr", *signed_by, "-out", server)
    made = rig("battery-room", simulate=False)
    device = made.site.devices["weather"]
    keys = {"url": device.url.replace("mqtt:", "mqtts:"), "ca_file": ca, "server_name": "broker.test"}
    device = device.model_copy(update=keys)
    assert not tls_context(device).verify_flags & ssl.VERIFY_X509_STRICT
    with mosquitto(made, "allow_anonymous true", f"certfile {server}", f"keyfile {server}.key"):
        with connected(device) as broker:
            assert broker.publish("anything", "1")
        made.site.devices["weather"] = device.model_copy(update={"server_name": "other.test"})
        assert "`server_name`" in trouble(made)


def test_a_login_comes_from_the_environment_and_a_wrong_one_is_named(rig, monkeypatch):
    monkeypatch.setenv("AIRWARDEN_DEVICES__WEATHER__USERNAME", "me")
    monkeypatch.setenv("AIRWARDEN_DEVICES__WEATHER__PASSWORD", PASSWORD)
    made = rig("battery-room", simulate=False)
    logins = made.folder / "logins"
    run("mosquitto_passwd", "-b", "-c", logins, "me", PASSWORD)
    device = made.site.devices["weather"]
    with mosquitto(made, f"password_file {logins}"), Field(made.site) as field, connected(device) as sender:
        hears(field, sender)
    run("mosquitto_passwd", "-b", logins, "me", "another")
    with mosquitto(made, f"password_file {logins}"):
        said = trouble(made)
    assert "refuses the login" in said and PASSWORD not in said


@pytest.mark.parametrize(
    ("named", "trusted", "complaint"),
    [
        ("IP:127.0.0.1", True, None),
        ("IP:127.0.0.1", False, "`ca_file`"),
        ("DNS:other.test", True, "`server_name`"),
    ],
)
def test_tls_verifies_the_brokers_certificate_and_name(rig, tmp_path, named, trusted, complaint):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    run("openssl", *request.split(), f"subjectAltName={named}", "-keyout", key, "-out", certificate)
    made = rig("battery-room", simulate=False)
    files = {"cert_file": certificate, "key_file": key, "ca_file": certificate if trusted else None}
    device = made.site.devices["weather"]
    device = made.site.devices["weather"] = device.model_copy(
        update={"url": device.url.replace("mqtt:", "mqtts:"), **files}
    )
    tls = [f"certfile {certificate}", f"keyfile {key}", f"cafile {certificate}", "require_certificate true"]
    with mosquitto(made, "allow_anonymous true", *tls):
        if complaint:
            assert complaint in trouble(made)
        else:
            with Field(made.site) as field, connected(device) as sender:
                hears(field, sender)


def test_mbpoll_and_we_see_each_others_writes(wired):
    speed = {"device": "hvac", "table": "holding", "address": 40, "type": "float32", "order": "CDAB"}
    _, field = wired({"actuators.fan.write": speed | {"values": [0, 21.7, 50]}}, writable=True)
    to = ["-0", "-1", "-o", 10, "-p", field.site.devices["hvac"].endpoint.port]
    assert field.write(field.site.actuators["fan"].write, 21.7).outcome == "confirmed"
    assert "21.7" in run("mbpoll", *to, "-t", "4:float", "-r", 40, "127.0.0.1")
    run("mbpoll", *to, "-t", 4, "-r", 0, "127.0.0.1", 3)
    run("mbpoll", *to, "-t", 0, "-r", 1, "127.0.0.1", 1)
    assert field.poll().levels == {"cooling": 3, "fan": 1, "heater": 0, "humidifier": 1}


@pytest.mark.parametrize("transport", ["tcp", "rtu"])
def test_a_libmodbus_server_is_read_and_written(rig, tmp_path, transport):
    if not Path("/usr/include/modbus/modbus.h").exists():
        pytest.skip("libmodbus-dev is not installed")
    server = tmp_path / "server"
    run("gcc", Path(__file__).with_name("libmodbus_server.c"), "-lmodbus", "-o", server)
    changes = {
        "site.mode": "active",
        "devices.bms.id": 1,
        "sensors.state_of_charge.address": 4,
        "sensors.battery_power.address": 200,
        "actuators.fan.write.function": 16,
        "actuators.heater.write.function": 15,
    }
    site = rig("battery-room", changes, simulate=False, transport=transport).site
    at, far = site.devices["hvac"].endpoint, tmp_path / "far"
    with ExitStack() as stack:
        if transport == "rtu":
            stack.enter_context(
                serving(program("socat"), f"pty,rawer,link={far}", f"pty,rawer,link={at.host}")
            )
            wait_until(lambda: far.exists() and Path(at.host).exists())
        process = stack.enter_context(serving(server, transport, at.port or far))
        assert process.stdout.readline() == b"ready\n"
        field = stack.enter_context(Field(site, writable=True))
        levels = {"cooling": 4, "fan": 2, "heater": 1, "humidifier": 1}
        for name, level in levels.items():
            assert field.write(site.actuators[name].write, level).outcome == "confirmed"
        poll = field.poll()
    wanted = {"room_temperature": -1.5, "hvac_power": 4.25, "state_of_charge": 55.5, "fire": True}
    assert wanted.items() <= poll.readings.items()
    assert poll.readings["module_temperatures"][::15] == [25.0, 26.5]
    assert poll.levels == levels
    assert "no such address" in poll.problems["battery_power"]
