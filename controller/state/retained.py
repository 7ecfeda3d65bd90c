"""What outlives the process: timers, latches, what was found at takeover, and the counts of writes.

The file is written only when something changes. Each tick just moves its modification time, which
therefore says when the equipment was last watched.
"""

import contextlib
import hashlib
import os
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from controller.decide.saved import Saved
from controller.journal import journal_path, state_file
from controller.site import Site
from controller.state import equipment
from controller.state.equipment import Inventory, outputs_of, read_inventory, reordered, successor
from controller.state.spares import store

RESUME = "Make sure that no interlock has tripped, then run `airwarden resume`."
# As systemd names them. The first is in memory. The second outlasts a reboot, if its own disk still works.
MARK_FOLDERS = {"RUNTIME_DIRECTORY": "/dev/shm", "CACHE_DIRECTORY": "/var/tmp"}
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
LONGEST_GAP_S = 900.0  # too short for a disk to fail, an interlock to trip and clear, and the PC to be mended


class Retained(Inventory):
    wall_s: float = 0
    monotonic_s: float = 0
    latest_s: float = 0  # the latest that the wall clock has shown
    resumed_s: float = 0  # when the last `resume` was given; its file may not have gone
    open_in_boot: str = ""  # the PC's boot in which a run began, until that run ends in good order
    controller: Saved | None = None
    inhibits: dict[str, str] = {}  # why nothing may be written until `resume`, by alarm key
    in_charge: bool = False  # the equipment was taken, and has not been handed back
    moving: list[str] = []  # units that may have changed level since the timers were taken
    running: list[str] = []  # units that would not stop by themselves if the site file dropped them
    writes: dict[str, int] = {}

    def owe_only(self, units: Collection[str]) -> None:
        """All others have been put back."""
        self.as_found = {name: found for name, found in self.as_found.items() if name in units}
        self.in_charge = self.in_charge and bool(units)

    def follow(self, site: Site) -> None:
        """Give each unit the name that it has in this site file, and notice one that was left behind."""
        outputs = outputs_of(site)
        names = {old: successor(old, addresses, outputs) for old, addresses in self.outputs.items()}
        for old in (old for old, new in names.items() if not new and old in (*self.running, *self.as_found)):
            self.inhibits[f"dropped:{old}"] = (
                f"The site file no longer has the outputs of {old}, which was left running or not put back. "
                "Make it safe, then run `airwarden resume`."
            )
        priorities = {
            name: priority
            for name, unit in site.actuators.items()
            if (priority := site.devices[unit.writes[0].device].priority)
        }
        for old, priority in self.priorities.items():
            if old in self.running and (new := names.get(old)) and priorities.get(new) != priority:
                self.inhibits[f"dropped:{old}"] = (
                    f"A command for {old} was left at priority {priority}, which the site file no longer "
                    "uses. See that the building system has relinquished it, then run `airwarden resume`."
                )
        self.moving += [new for old, new in names.items() if new and new != old]  # its timers are another's
        self.as_found = {
            new: (level, reordered(values, self.outputs[old], outputs[new]) if old in names else values)
            for old, (level, values) in self.as_found.items()
            if (new := names.get(old, old))
        }
        self.writes = {new: count for old, count in self.writes.items() if (new := names.get(old, old))}
        self.running = [new for old in self.running if (new := names.get(old))]
        self.site, self.outputs, self.priorities = site.site.name, outputs, priorities


class Recalled(NamedTuple):
    state: Retained
    passed_s: float = 0.0  # at least this long has passed since it was saved
    unwatched_s: float = float("inf")  # and no one has watched the equipment for about this long


def this_boot() -> str:
    with contextlib.suppress(OSError):
        return BOOT_ID.read_text().strip()
    return ""


class StateFile:
    def __init__(self, site: Site) -> None:
        self._site, self.path = site, state_file(site, "state.json")
        self._inventory_path, self._inventory = state_file(site, equipment.FILE), ""
        # A read-only disk takes no word that the file is out of date, so that goes to other folders.
        digest = hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:32]
        self._marks = [
            Path(os.environ.get(variable, usual), f".airwarden-unsaved-{digest}")
            for variable, usual in MARK_FOLDERS.items()
        ]
        self.trouble: str | None = None
        self.is_new = not any(map(os.path.lexists, (self.path, self._inventory_path, journal_path(site))))

    def recall(self, now: datetime, monotonic_s: float) -> Recalled:
        """Unless the file shows that nothing was latched, the state that comes back has an inhibit."""
        try:
            state = Retained.model_validate_json(self.path.read_bytes())
            watched_s = self.path.stat().st_mtime
            if not state.model_fields_set >= {"controller", "as_found"}:
                raise OSError
        except FileNotFoundError:
            return Recalled(
                Retained() if self.is_new else self._lost("state:lost", f"{self.path} is missing")
            )
        except (OSError, ValidationError):
            aside = self.path.with_name(f"{self.path.name}.damaged-{now:%Y%m%d-%H%M%S}")
            with contextlib.suppress(OSError):
                self.path.rename(aside)
            return Recalled(
                self._lost("state:damaged", f"{self.path} is damaged, and is set aside as {aside}")
            )
        if not state.outputs and (inventory := read_inventory(self._inventory_path)):  # from release 0.2
            state.site, state.outputs = inventory.site, inventory.outputs
        dates_s = [date_s for date_s in map(self._date_of, self._marks) if date_s is not None]
        if watched_s == 0 or dates_s:
            state.resumed_s = max(dates_s, default=state.resumed_s)
            state.inhibits["state:lost"] = self.unproved(self._as_found_lost(state, "may be"))
            return Recalled(state)
        wall_s = now.timestamp()
        in_future = wall_s < max(state.wall_s, watched_s) - 0.001
        # If the marks' disk failed with this one, no mark is left, and it looks just like a power cut.
        if state.open_in_boot not in ("", this_boot()) and (in_future or wall_s - watched_s > LONGEST_GAP_S):
            why = "this PC has restarted after a power cut or a failed disk, and that time has no record"
            state.inhibits["state:lost"] = f"A latch may have been lost, because {why}. {RESUME}"
        if in_future:
            return Recalled(state)
        # The wall clock may have been set forward. The other restarts at a boot, so it can only be short.
        passed_s = max(0.0, min(wall_s - state.wall_s, monotonic_s - state.monotonic_s))
        return Recalled(state, passed_s, wall_s - watched_s)

    def unproved(self, also: str = "") -> str:
        why = f"{self.path} could not be written"
        return f"A latch may have been lost, because {why}.{also} Mend the disk. {RESUME}"

    def save(self, state: Retained) -> None:
        try:
            store(self.path, state.model_dump_json())
            if (inventory := state.model_dump_json(include={*Inventory.model_fields})) != self._inventory:
                store(self._inventory_path, inventory)
                self._inventory = inventory
        except OSError as error:
            self.trouble = f"The timers and latches cannot be saved in {self.path}: {error.strerror}."
        else:
            self.trouble = None
        for mark in self._marks:
            with contextlib.suppress(OSError):
                if self.trouble:
                    with contextlib.suppress(FileExistsError):
                        mark.touch(0o600, exist_ok=False)
                    os.utime(mark, (state.resumed_s, state.resumed_s), follow_symlinks=False)
                else:
                    mark.unlink()
        self.watched(state.wall_s)

    def watched(self, wall_s: float) -> bool:
        """False if the file has gone. One that could not be replaced is dated 0, so no start trusts it."""
        with contextlib.suppress(OSError):
            try:
                os.utime(self.path, (0, 0) if self.trouble else (wall_s, wall_s or 0.0005))
            except FileNotFoundError:
                self._inventory = ""
                self.path.parent.mkdir(0o750, exist_ok=True)
                return False
        return True

    def _date_of(self, mark: Path) -> float | None:
        """A mark is dated as the last `resume`, whose file may be stuck on the same disk."""
        with contextlib.suppress(OSError):
            if (found := mark.lstat()).st_uid in (0, os.geteuid(), self.path.stat().st_uid):
                return found.st_mtime
        return None

    def _lost(self, key: str, what: str) -> Retained:
        inventory = read_inventory(self._inventory_path)
        state = Retained(**dict(inventory or ()))
        also = "" if inventory else self._as_found_lost(state, "are")
        state.inhibits[key] = f"A latch may have been lost, because {what}.{also} {RESUME}"
        return state

    def _as_found_lost(self, state: Retained, verb: str) -> str:
        units = [name for name, unit in self._site.actuators.items() if unit.release == "as-found"]
        names = ", ".join(name for name in units if name not in state.as_found)
        return names and f" The as-found values of {names} {verb} lost too: put your own back by hand."
