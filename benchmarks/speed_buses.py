"""What a tick costs on BACnet, and how a slow Modbus line is shared."""

import asyncio
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from multiprocessing.synchronize import Event
from pathlib import Path

import psutil
from bacpypes3.ipv4.app import NormalApplication
from bacpypes3.local.analog import AnalogInputObject, AnalogOutputObject, AnalogValueObject
from bacpypes3.local.binary import BinaryInputObject
from bacpypes3.local.device import DeviceObject
from bacpypes3.pdu import IPv4Address

from controller.daemon import Daemon
from controller.daemon.logs import configure_logs
from controller.field.bacnet.driver import properties_polled
from controller.site import EXAMPLES, load_site
from simulators.devices import Simulator
from simulators.devices.bench import bench_copy, free_port

TICKS, OBJECTS, RACKS, REPLY_S = 30, 200, 50, 0.2
READINGS = {"room_temperature": 24.0, "outdoor_temperature": 20.0, "co2": 600.0}
KINDS = {
    "analog-input": AnalogInputObject,
    "analog-output": AnalogOutputObject,
    "analog-value": AnalogValueObject,
}


def _application(instance: int, port: int) -> NormalApplication:
    device = DeviceObject(
        objectIdentifier=("device", instance), objectName=str(instance), maxApduLengthAccepted=1476
    )
    return NormalApplication(device, IPv4Address(f"127.0.0.1/32:{port}"))


def _serve(path: Path, ready: Event) -> None:
    async def serve() -> None:
        site = load_site(path)
        application = _application(site.devices["bms"].id, site.devices["bms"].endpoint.port)
        for key, point in site.points():
            keys = {"objectIdentifier": point.object, "objectName": key, "reliability": "no-fault-detected"}
            if kind := KINDS.get(str(point.object).partition(",")[0]):
                value = 0.0 if point.is_output else READINGS.get(key.removeprefix("sensors."), 30.0)
                application.add_object(kind(presentValue=value, units="no-units", **keys))
            else:
                application.add_object(BinaryInputObject(presentValue="inactive", **keys))
        await asyncio.sleep(0.2)
        ready.set()
        await asyncio.Future()

    asyncio.run(serve())


@contextmanager
def _served(path: Path) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    server = context.Process(target=_serve, args=(path, ready := context.Event()), daemon=True)
    server.start()
    try:
        assert ready.wait(120)
        yield
    finally:
        server.terminate()
        server.join()


def bacnet(folder: Path) -> Iterator[tuple[str, ...]]:
    configure_logs("critical")
    extra = {
        f"sensors.x{n}": {"device": "bms", "object": f"analog-input,{100 + n}"} for n in range(OBJECTS - 13)
    }
    changes = dict.fromkeys(("devices.city", "sensors.outdoor_pm25", "sensors.outdoor_pm10"))
    changes |= extra | {"site.mode": "active", "site.tick": "1s", "devices.bms.timeout": "10s"}
    (folder / "bacnet").mkdir()
    path = bench_copy((EXAMPLES / "air-handler.toml").read_text(), folder / "bacnet" / "site.toml", changes)
    with _served(path):
        wall_s, cpu_s = asyncio.run(_time_ticks(path))
        command = [sys.executable, "-m", "controller", "run", str(path)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            assert process.stdout
            next(line for line in process.stdout if '"takeover"' in line)
            time.sleep(5)
            held = psutil.Process(process.pid).memory_info().rss
            process.terminate()
    ratios = (f"{each['tick'] / each['bare']:.2f}×" for each in (wall_s, cpu_s))
    times = (f"{1000 * each / TICKS:.0f} ms" for each in wall_s.values())
    yield f"{OBJECTS} objects, active", *times, *ratios, f"{held / 2**20:.0f} MiB"


async def _time_ticks(path: Path) -> tuple[dict[str, float], dict[str, float]]:
    site, client = load_site(path), _application(4000, free_port())
    address = IPv4Address(str(site.devices["bms"].endpoint))
    wall_s, cpu_s = {"tick": 0.0, "bare": 0.0}, {"tick": 0.0, "bare": 0.0}
    with Daemon(site) as daemon:

        async def tick() -> None:
            daemon.tick()

        async def bare() -> None:
            for request in (driver := daemon.field.drivers["bms"]).requests:
                points = [driver.source_of[cell].point for cell in request.cells]
                references = [each for point in points for each in properties_polled(point)]
                wanted = []
                for name, own in groupby(references, lambda each: each.object):
                    wanted += [name, [each.property for each in own]]
                assert len(await client.read_property_multiple(address, wanted)) == len(references)

        for count in range(-3, TICKS):
            for who, work in (("tick", tick), ("bare", bare)):
                wall, cpu = time.perf_counter(), time.process_time()
                await work()
                wall_s[who] += (time.perf_counter() - wall) * (count >= 0)
                cpu_s[who] += (time.process_time() - cpu) * (count >= 0)
        poll = daemon.field.poll()
        assert not poll.problems and None not in poll.slots["supply_fan"], poll.problems
    client.close()
    return wall_s, cpu_s


def racks(folder: Path) -> Iterator[tuple[str, ...]]:
    configure_logs("critical")
    probe = {"table": "input", "address": 0, "type": "int16", "scale": 0.1}
    changes: dict[str, object] = {
        f"devices.rack{n}": {"url": "tcp://127.0.0.1:5020", "id": 10 + n} for n in range(RACKS)
    }
    changes["sensors.module_temperatures"] = [probe | {"device": f"rack{n}"} for n in range(RACKS)]
    (folder / "racks").mkdir()
    text = (EXAMPLES / "battery-room.toml").read_text()
    site = load_site(bench_copy(text, folder / "racks" / "site.toml", changes | {"site.mode": "active"}))
    with Simulator(site) as simulator, Daemon(site) as daemon:
        faults = [simulator.inject("late", name, REPLY_S) for name in site.devices]
        for scan in (1, 2, 3):
            before, began = len(simulator.frames), time.monotonic()
            daemon.tick()
            took_s, frames = time.monotonic() - began, simulator.frames
            read = {frame.device for frame in frames if frame.device.startswith("rack")}
            place = next(n for n, frame in enumerate(frames[before:], 1) if "fire" in frame.points)
            yield str(scan), f"{took_s:.1f} s", str(len(read)), f"request {place}"
        for fault in faults:
            fault.clear()
