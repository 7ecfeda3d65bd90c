"""The terminal of `airwarden simulate`: it tells what the room does, and takes faults as they are typed."""

import contextlib
import json
import os
import shlex
import signal
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

from controller.errors import Refused
from controller.views.names import label
from simulators.devices import Simulator
from simulators.devices.faults import KINDS, InjectedFault
from simulators.legacy import Legacy

LOOK_EVERY_S, REPORT_EVERY_MINUTES = 0.05, 15
SHOWN = ("room_temperature", "room_humidity", "pm25", "pm10", "co2")

console = Console(markup=False, highlight=False, emoji=False)


def list_faults() -> None:
    table = Table("Fault", "Of a", "With", "What happens", box=None, pad_edge=False)
    for name, kind in KINDS.items():
        table.add_row(name, kind.target.replace("nothing", ""), kind.value, kind.effect)
    console.print(table)
    console.print("Such as `late hvac 2` or `reads room_temperature 31`. `clear` ends them all.")


class Served(NamedTuple):
    original: Path
    path: Path  # the original, or its copy on the bench
    simulator: Simulator
    legacy: Legacy | None


class Panel:
    def __init__(self, served: list[Served]) -> None:
        self._served = {each.simulator.site.site.name: each for each in served}
        self._is_fleet = len(served) > 1

    def greet(self) -> None:
        for name, each in self._served.items():
            devices = each.simulator.site.devices
            if self._is_fleet:
                places = dict.fromkeys(str(device.endpoint) for device in devices.values())
                _say(f"Simulating {name} at {', '.join(places)}")
                continue
            console.print(f"Simulating {name}", style="bold")
            for device_name, device in devices.items():
                at = device.endpoint
                _say(f"  {device_name}: {at.scheme} {at}" + f", id {device.id}" * at.protocol.polled)
        paths = [each.path for each in self._served.values()]
        first, files = next(iter(self._served.values())), shlex.join(map(str, paths))
        if first.path != first.original:
            copies = f"the copies in {first.path.parent}" if self._is_fleet else f"a copy, {first.path}"
            _say(f"The real devices are left alone: these are those of {copies}.")
        if self._is_fleet:
            if {*paths} == {*first.path.parent.glob("*.toml")}:
                files = f"{shlex.quote(str(first.path.parent))}/*.toml"
            _say(f'In another terminal: for site in {files}; do airwarden run "$site" & done')
            _say(f"And in a third: airwarden dashboard {files}")
            _say(
                "Type a site's name and a fault to start it, `clear` to end them, or `help`. Ctrl-C stops.\n"
            )
        else:
            _say(f"In another terminal: airwarden run {files}")
            _say("Type a fault to start it, `clear` to end them, or `help`. Ctrl-C stops.\n")

    def inject(self, line: str) -> None:
        """In a fleet, the line begins with a site's name."""
        name = next(iter(self._served))
        if self._is_fleet:
            if not (name := max((n for n in self._served if line.startswith(f"{n} ")), key=len, default="")):
                raise Refused(f"Begin with a site's name, like `{next(iter(self._served))} {line}`.")
            line = line.removeprefix(name)
        kind, target, value = (*line.split(maxsplit=2), "", "", "")[:3]
        self._served[name].simulator.inject(kind, target, _value(value))

    def attend(self) -> None:
        """Until interrupted."""
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # in the background, reading must fail, not suspend us
        threading.Thread(target=self._listen, daemon=True).start()
        told: dict[str, object] = {}
        ticked: dict[str, int] = {}
        while True:
            for name, (_, _, simulator, legacy) in self._served.items():
                minute = simulator.room.now.epoch_minute
                if legacy and minute != ticked.get(name):
                    ticked[name] = minute
                    legacy.tick()
                news = (minute // REPORT_EVERY_MINUTES, simulator.in_charge, simulator.levels)
                if news != told.get(name):
                    told[name] = news
                    self._report(name)
            time.sleep(LOOK_EVERY_S)

    def _label(self, name: str) -> str:
        return f"{name} " if self._is_fleet else ""

    def _report(self, site: str) -> None:
        simulator = self._served[site].simulator
        time_of_day = simulator.room.now.time.astimezone(simulator.site.site.timezone)
        who = "Airwarden" if simulator.in_charge == "remote" else "legacy"
        air = [
            f"{label(name).title} {value:.0f}" if name in SHOWN[2:] else f"{value:.1f} {label(name).unit}"
            for name in SHOWN
            if (value := float(getattr(simulator.truth, name))) == value
        ]
        levels = " ".join(f"{name}={level}" for name, level in simulator.levels.items())
        _say(f"{self._label(site)}{time_of_day:%a %H:%M}  {who:9}  {'  '.join(air)}  {levels}")

    def _listen(self) -> None:
        # Unbuffered, because Python cannot exit cleanly while a thread holds the lock of `sys.stdin`.
        with contextlib.suppress(OSError), os.fdopen(0, "rb", buffering=0, closefd=False) as keyboard:
            for typed in keyboard:
                if line := typed.decode(errors="replace").strip():
                    self._obey(line)

    def _faults(self) -> list[tuple[str, InjectedFault]]:
        return [(self._label(name), f) for name, each in self._served.items() for f in each.simulator.faults]

    def _obey(self, line: str) -> None:
        if line == "help":
            return list_faults()
        try:
            if line == "clear":
                for _, fault in self._faults():
                    fault.clear()
            else:
                self.inject(line)
        except Refused as refusal:
            return _say(str(refusal))
        faults = ", ".join(f"{site}{fault.kind} {fault.target}".strip() for site, fault in self._faults())
        return _say(f"Faults in force: {faults or 'none'}")


def _say(text: str) -> None:
    console.print(text, soft_wrap=True)


def _value(text: str) -> Any:
    """A number, a list of them, or else the text."""
    try:
        numbers = [int(word, 16) if word.startswith("0x") else json.loads(word) for word in text.split()]
    except ValueError:
        return text
    if any(isinstance(number, dict | list | str) for number in numbers):
        return text
    return numbers if len(numbers) > 1 else next(iter(numbers), None)
