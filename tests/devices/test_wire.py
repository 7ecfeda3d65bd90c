"""The simulated devices as another program's Modbus client finds them."""

import json
import socket
import struct

import pytest
from paho.mqtt import subscribe
from pymodbus.client import ModbusSerialClient, ModbusTcpClient

from controller.errors import Refused
from tests.rig import wait_until


def client_of(bench, device="hvac"):
    at = bench.site.devices[device].endpoint
    if at.scheme == "rtu":
        return ModbusSerialClient(at.host, baudrate=at.baud, timeout=20, retries=0)
    framer = "socket" if at.scheme == "tcp" else "rtu"
    return ModbusTcpClient(at.host, port=at.port, framer=framer, timeout=20, retries=0)


def socket_of(bench):
    at = bench.site.devices["hvac"].endpoint
    return socket.create_connection((at.host, at.port), 20)


def ask(connection, transaction=1, unit=1, function=4, address=0, word=1):
    connection.sendall(struct.pack(">HHHBBHH", transaction, 0, 6, unit, function, address, word))


def message(bench, device, topic):
    at = bench.site.devices[device].endpoint
    return subscribe.simple(topic, hostname=at.host, port=at.port).payload


@pytest.mark.parametrize("transport", ["tcp", "rtu+tcp", "rtu"])
def test_a_write_cools_the_room_and_is_on_the_record(rig, transport):
    bench = rig("battery-room", transport=transport, live=False, thermostat=False)
    with client_of(bench) as client:
        before = client.read_input_registers(0).registers[0]
        client.write_registers(0, [4, 2])
        bench.sim.advance(600)
        after = client.read_input_registers(0).registers[0]
    assert abs(before - 230) <= 2
    assert after < before - 10
    assert bench.sim.levels == {"cooling": 4, "fan": 2, "heater": 0, "humidifier": 0}
    assert [(frame.function, frame.values) for frame in bench.sim.frames] == [(4, ()), (16, (4, 2)), (4, ())]
    assert bench.sim.writes[0].points >= {"cooling", "fan"}


def test_only_declared_addresses_and_units_exist(rig):
    with client_of(rig("battery-room", live=False)) as client:
        assert client.read_holding_registers(0, count=3).exception_code == 2
        assert client.write_register(5, 1).exception_code == 2
        assert client.read_input_registers(0, device_id=9).exception_code == 11


def test_values_lie_in_the_registers_as_the_site_file_says(rig):
    bench = rig("battery-room", live=False)
    bench.sim.inject("reads", "hvac_power", 21.7)
    bench.sim.inject("reads", "module_temperatures", [25.1, None, -1.5])
    with client_of(bench) as client:
        assert client.read_input_registers(2, count=2).registers == [0x999A, 0x41AD]
        assert client.read_input_registers(100, count=3, device_id=2).registers == [251, 0x8000, 0xFFF1]


def test_sunspec_values_come_with_their_scale_factors(rig):
    sim = rig("container", live=False).sim
    sim.inject("reads", "battery_power", -700)
    sim.inject("reads", "module_temperatures", [31, 32, 33, 34, 21, 22, 23, 24])
    assert [sim.peek("bms", "holding", at) for at in (40117, 40133)] == [7000, 2]
    assert [sim.peek("bms", "holding", at) for at in (40206, 40208, 40157)] == [3200, 2200, 0xFFFE]


def test_a_topic_holds_each_of_its_points(rig):
    bench = rig("drive-station", live=False)
    bench.sim.inject("reads", "pm25", 17)
    document = json.loads(message(bench, "air", "tele/platform/SENSOR"))
    assert document["PMS5003"]["PM2.5"] == 17
    assert document["MHZ19B"] == {"CarbonDioxide": 500}
    bench.sim.inject("raw", "pm25", b"\xff")
    assert message(bench, "air", "tele/platform/SENSOR") == b"\xff"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (("reads", "room_temperature", 85), [850, 500]),
        (("raw", "room_temperature", 0x7FFF), [0x7FFF, 500]),
        (("scaled", "room_temperature", 10), [2000, 500]),
        (("swapped", "room_temperature", "room_humidity"), [500, 200]),
    ],
)
def test_a_point_fault_can_strike_one_sample(rig, fault, words):
    bench = rig("battery-room", live=False)
    bench.sim.inject("reads", "room_temperature", 20)
    bench.sim.inject("reads", "room_humidity", 50)
    bench.sim.inject(*fault, times=1)
    with client_of(bench) as client:
        assert [client.read_input_registers(0, count=2).registers for _ in range(2)] == [words, [200, 500]]


@pytest.mark.parametrize(
    ("fault", "held", "level"),
    [
        (("ignored", "cooling"), 0, 0),
        (("clamped", "cooling", 2), 2, 2),
        (("stuck", "cooling", 1), 3, 1),
        (("hand", "cooling"), 3, 0),
        (("lag", "cooling", 20), 0, 0),
        (("lag", "cooling", 5), 3, 3),
        (("reverts", "cooling", 5), 0, 0),
        (("only-function", "hvac", 16), 0, 0),
        (("exception", "cooling", 6), 0, 0),
        (("swapped", "cooling", "fan"), 3, 0),
    ],
)
def test_a_write_that_goes_wrong(rig, fault, held, level):
    bench = rig("battery-room", live=False, thermostat=False)
    bench.sim.inject(*fault)
    with client_of(bench) as client:
        client.write_register(0, 3)
    bench.sim.advance(10)
    assert (bench.sim.peek("hvac", "holding", 0), bench.sim.levels["cooling"]) == (held, level)


@pytest.mark.parametrize("fault", [("silent", "hvac"), ("unanswered", "hvac"), ("late", "hvac", 600)])
def test_a_request_can_go_unanswered_while_its_neighbour_replies(rig, fault):
    bench = rig("battery-room", live=False, thermostat=False)
    bench.sim.inject(*fault)
    with socket_of(bench) as connection:
        ask(connection, transaction=1, function=6)
        ask(connection, transaction=2, unit=2)
        assert connection.recv(2) == b"\0\2"
    assert bench.sim.levels["cooling"] == (fault[0] != "silent")


def test_a_gateway_can_answer_on_the_wrong_connection_or_refuse_a_second(rig):
    bench = rig("battery-room", live=False)
    with socket_of(bench) as first, socket_of(bench) as second:
        ask(second)
        second.recv(99)
        with bench.sim.inject("crossed", "hvac"):
            ask(first, transaction=7)
            assert second.recv(99)[:2] == b"\0\7"
        with bench.sim.inject("one-connection", "hvac"), socket_of(bench) as third:
            assert third.recv(99) == b""


def test_a_port_that_is_down_comes_back(rig):
    bench = rig("battery-room", live=False)
    with bench.sim.inject("down", "hvac"), bench.sim.inject("down", "weather"):
        for device in ("hvac", "weather"):
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(bench.site.devices[device].endpoint[1:3])
    with client_of(bench) as client:
        assert client.read_discrete_inputs(0).bits[0] is False
    assert b"temperature" in message(bench, "weather", "site/weather")


def test_a_live_room_moves_by_itself(rig):
    sim = rig("station", speed=3000).sim
    first = sim.room.now.epoch_minute
    assert wait_until(lambda: sim.room.now.epoch_minute > first + 5)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (("stuk", "cooling"), "try stuck"),
        (("stuck", "colling"), "try cooling"),
        (("late", "hvac"), "seconds"),
        (("late", "hvac", "soon"), "seconds"),
        (("raw", "room_humidity", "text"), "words"),
        (("raw", "room_humidity", 1.0), "words"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(rig, fault, said):
    with pytest.raises(Refused, match=said):
        rig("battery-room", live=False).sim.inject(*fault)
