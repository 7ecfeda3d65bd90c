"""`simulate` and `demo`, as a user runs them."""

import re
import socket
import subprocess
import sys

import pytest

from controller.errors import Refused
from controller.site import EXAMPLES, load_site
from simulators.devices import Simulator
from simulators.devices.bench import off_bench, stand_in
from tests.rig import airwarden, wait_until


def with_real_devices(path, modbus_url):
    text = (EXAMPLES / "battery-room.toml").read_text()
    path.write_text(
        text.replace("tcp://127.0.0.1:5020", modbus_url).replace("mqtt://127.0.0.1", "mqtts://b.invalid")
    )
    return path


def test_simulate_serves_a_site_and_takes_typed_faults(rig):
    bench = rig("battery-room", simulate=False)
    simulator = bench.start("simulate", "--fault", "reads room_temperature 31.5")
    wait_until(lambda: "Ctrl-C" in simulator.log)
    simulator.type("stuck nothing")
    simulator.type("trip fire")
    wait_until(lambda: "reads room_temperature, trip fire" in simulator.log)
    assert "31.5" in bench.cli("probe").stdout
    second = bench.cli("simulate")
    assert (second.returncode, "--bench" in second.stderr) == (2, True)
    assert simulator.stop() == 0
    assert "Traceback" not in simulator.log


def test_a_site_with_a_real_serial_port_is_served_from_a_copy(rig):
    bench = rig("battery-room", simulate=False)
    port = bench.folder / "ttyUSB0"
    port.write_text("untouched")
    original = with_real_devices(bench.path, f"rtu://{port}").read_text()
    simulator = bench.start("simulate")
    wait_until(lambda: "Ctrl-C" in simulator.log)
    copy = bench.folder / "site.bench.toml"
    assert f"airwarden run {copy}" in simulator.log
    assert airwarden("probe", copy).returncode == 0
    assert load_site(copy).site.state_dir != bench.site.site.state_dir
    assert (port.read_text(), bench.path.read_text()) == ("untouched", original)


@pytest.mark.parametrize(
    "url", ["tcp://plc.invalid:502", "rtu:///dev/no-such-port", "rtu:///dev/no-such.pty"]
)
def test_a_simulator_refuses_a_device_that_may_be_real(tmp_path, url):
    path = with_real_devices(tmp_path / "room.toml", url)
    with pytest.raises(Refused, match=r"devices\.hvac"):
        Simulator(load_site(path))
    assert off_bench(load_site(stand_in(path))) == []


def test_the_copy_never_replaces_a_file_of_the_users(tmp_path):
    (tmp_path / "room.bench.toml").write_text("mine")
    with pytest.raises(Refused, match="move it"):
        stand_in(with_real_devices(tmp_path / "room.toml", "tcp://plc.invalid"))
    assert (tmp_path / "room.bench.toml").read_text() == "mine"


def test_a_port_that_is_taken_is_named_and_the_rest_are_let_go(rig):
    site = rig("battery-room", simulate=False).site
    modbus, mqtt = (site.devices[name].endpoint for name in ("hvac", "weather"))
    with socket.create_server(mqtt[1:3]), pytest.raises(Refused, match=str(mqtt)):
        Simulator(site).__enter__()
    socket.create_server(modbus[1:3]).close()


def test_the_demo_beats_as_found_on_both_sites_and_needs_no_training_library(tmp_path):
    without_training = (
        "import sys; from controller.cli import TRAINING_LIBRARIES, main;"
        "sys.modules.update(dict.fromkeys(TRAINING_LIBRARIES)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", without_training, "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    kwh = re.findall(r"^(as-found|tuned|Airwarden) +■+ +([\d,.]+)", done.stdout, re.MULTILINE)
    assert [name for name, _ in kwh] == ["as-found", "tuned", "Airwarden"] * 2
    energy = [float(figure.replace(",", "")) for _, figure in kwh]
    assert energy[2] < energy[0]
    assert energy[5] < energy[3]
    assert "Simulated results" in done.stdout
    assert "proposed" in done.stdout
    for name in ("battery-room", "station"):
        assert f"simulated {name}" in (tmp_path / "airwarden-demo" / f"{name}.html").read_text()


def test_the_demo_names_its_kinds(tmp_path):
    done = airwarden("demo", "greenhouse", cwd=tmp_path)
    assert (done.returncode, "battery-room, station" in done.stderr) == (2, True)
