"""Keeping the retained state true across restarts, outages and a change of the site file."""

from collections.abc import Iterator, Mapping

from controller.daemon.clock import Clock
from controller.daemon.unit import Unit
from controller.decide.conditions import AlarmCondition
from controller.decide.controller import Controller
from controller.state.equipment import other_names
from controller.state.lock import is_claimed
from controller.state.retained import Recalled, Retained, StateFile, this_boot
from controller.state.spares import lay_in

UNWATCHED_S = 120.0  # in this long, another controller could start a unit and stop it again
SAME_MOMENT_S = 1e-5  # a file's date is rounded


class Retainer:
    def __init__(self, controller: Controller, clock: Clock, recalled: Recalled | None = None) -> None:
        """`controller` is new and not rested. The saved state comes from its file, unless it is passed."""
        self.controller, self._clock, site = controller, clock, controller.site
        self._file, self._shadow, at_s = StateFile(site), site.site.mode == "shadow", clock.monotonic()
        self.state, passed_s, unwatched_s = recalled or self._file.recall(clock.now(), at_s)
        self.state.follow(site)
        self._longest_s = {
            name: max(3 * site.site.tick, min(UNWATCHED_S, unit.min_off))
            for name, unit in site.actuators.items()
        }
        self.state.moving += [name for name, most_s in self._longest_s.items() if unwatched_s > most_s]
        self._stepped_s = at_s - passed_s
        self._watched_s = dict.fromkeys(site.actuators, at_s - unwatched_s)
        self._watched_s |= dict.fromkeys(self.state.moving, float("-inf"))
        self._saved_for: object = None
        if self.state.controller:
            controller.restore(self.state.controller)
        self.state.open_in_boot = this_boot() if site.waits_after_outage and not self._shadow else ""
        self.save()  # before there is a journal, which without this file would mean that it was lost
        if self._file.trouble and not recalled:
            self.state.inhibits.setdefault("state:lost", self._file.unproved())
        if not self._shadow:
            controller.interlocks.inhibits = self.state.inhibits
            self._inherit()
        self._file.watched(self.state.wall_s - min(unwatched_s, UNWATCHED_S))

    def elapsed_s(self, at_s: float) -> float:
        """Since the controller's last step."""
        elapsed_s, self._stepped_s = at_s - self._stepped_s, at_s
        return elapsed_s

    def unwatched(self, units: Mapping[str, Unit], at_s: float) -> list[str]:
        """The units that may have run without the controller seeing it, so that their timers are in doubt."""
        seen = [name for name, unit in units.items() if unit.seen is not None]
        lost = [name for name in seen if at_s - self._watched_s[name] > self._longest_s[name]]
        lost += [name for name in seen if units[name].tripped_after_start]
        self._watched_s |= dict.fromkeys(seen, at_s)
        return lost

    def keep(self, units: Mapping[str, Unit], running: object, due: bool) -> None:
        """Save if it is `due`, or if what is `running` or anything else has changed since the last save."""
        state = self.state
        state.moving = [name for name, unit in units.items() if unit.command or unit.seen is None]
        latches = (self.controller.latched, [*state.inhibits])
        facts = (running, [*state.moving], latches, state.in_charge, [*state.as_found])
        stale = due or facts != self._saved_for or self._file.trouble
        if stale or not self._file.watched(self._clock.now().timestamp()):
            self._saved_for = facts
            self.note_running(units)
            self.save()
        if due:
            lay_in(self.controller.site)

    def note_running(self, units: Mapping[str, Unit]) -> None:
        def runs(unit: Unit) -> object:
            was = unit.name in self.state.running
            if unit.relinquishes:
                return was if unit.in_slot is None else unit.in_slot
            return not unit.actuator.setpoints and (was if unit.seen is None else unit.at_most)

        self.state.running = [name for name, unit in units.items() if not self._shadow and runs(unit)]

    def before_writing(self, unit: Unit, writes: int) -> None:
        self.count(unit.name, writes)
        self.state.moving.append(unit.name)
        if not unit.actuator.setpoints:
            self.state.running.append(unit.name)
        self._saved_for = None
        self.save()

    def count(self, unit: str, writes: int) -> None:
        self.state.writes[unit] = self.state.writes.get(unit, 0) + writes

    def save(self) -> None:
        state = self.state
        state.controller, state.monotonic_s = self.controller.save(), self._stepped_s
        state.wall_s = self._clock.now().timestamp()
        state.latest_s = max(state.latest_s, state.wall_s)
        self._file.save(state)

    def close(self) -> None:
        """If the disk takes this, it has taken every latch."""
        self.state.open_in_boot = ""
        self.save()

    def resume(self, given_s: float) -> None:
        """The operator has looked: latches are let go, and a clock that went back is believed. Once only."""
        if abs(given_s - self.state.resumed_s) > SAME_MOMENT_S:
            self.controller.resume()
            self.state.inhibits.clear()
            self.state.resumed_s, self.state.latest_s, self._saved_for = given_s, 0.0, None

    def adopt(self, controller: Controller) -> None:
        controller.restore(self.controller.save())
        controller.interlocks.inhibits = self.controller.interlocks.inhibits
        self.controller = controller

    def pass_on(self) -> Recalled:
        """For the retainer of a reloaded site, which then does not depend on the disk."""
        self.save()
        return Recalled(self.state, self._clock.monotonic() - self._stepped_s, 0.0)

    def conditions(self, at_s: float) -> Iterator[tuple[str, AlarmCondition]]:
        if self._file.trouble:
            yield "state", AlarmCondition("warning", self._file.trouble)
        for key, cause in self.state.inhibits.items() if self._shadow else ():
            yield key, AlarmCondition("warning", cause)

    def _inherit(self) -> None:
        """Take over the latches and as-found values that this equipment has under another `site.name`."""
        site, state = self.controller.site, self.state
        for other in (other for other in other_names(site) if not is_claimed(other)):
            file = StateFile(other)
            theirs = file.recall(self._clock.now(), self._clock.monotonic()).state
            followed = theirs.model_copy(deep=True)
            followed.follow(site)
            state.inhibits.update(followed.inhibits)
            state.as_found |= followed.as_found
            state.in_charge |= theirs.in_charge
            if theirs.controller:
                self.controller.interlocks.tripped.update(theirs.controller.tripped)
            self.save()
            if not self._file.trouble:  # only now may the other forget them
                file.save(Retained(site=theirs.site, site_file=theirs.site_file, outputs=theirs.outputs))
