"""The gate by itself, on a field that only records: no socket."""

from datetime import UTC, datetime

import pytest

from controller.daemon.authority import TRANSITIONS, Authority
from controller.daemon.gate import START_STEP_S, Gate
from controller.daemon.retainer import Retainer
from controller.daemon.unit import Command, Unit
from controller.decide.controller import Controller
from controller.field.driver import Written
from controller.site import load_site
from controller.state.orders import Orders
from controller.state.retained import StateFile

SITE = """
site = { name = "gate", kind = "station", timezone = "UTC", mode = "active", tick = "10s" }
devices.plc = { url = "tcp://127.0.0.1:1" }
sensors.pm25 = { device = "plc", table = "input", address = 0, type = "uint16" }
limits.pm25 = 50
handover.heartbeat = { device = "plc", table = "holding", address = 9 }

[interlocks]
fire = { device = "plc", table = "discrete", address = 0 }
gas = { device = "plc", table = "discrete", address = 1 }
smoke = { sensor = "pm25", above = 500 }

[actuators.fan]
role = "fan"
filters = true
kw = [0, 1, 2]
fallback = 0
settle = "20s"
refresh = "60s"
write = [
    { device = "plc", table = "holding", address = 1, values = [0, 50, 100] },
    { device = "plc", table = "holding", address = 0, values = [6, 15, 15], start = [6, 7] },
]
"""
SPEED, CONTROL = 1, 0


class Bench:
    """The gate's field and its clock. `answers` are the outcomes of the next writes, by address."""

    def __init__(self, site):
        self.site, self.at_s, self.sent, self.answers, self.notes = site, 1000.0, [], {}, []
        self.contacts, self.clear_reads, self.resting_s, self.saved = {0: False, 1: False}, 0, {}, []
        self.authority = Authority(False, True, lambda *note: self.notes.append(note))
        self.authority.state = "active"
        self.retainer = Retainer(Controller(site), self)
        self.retainer.controller.min_off_remaining_s = lambda name, level: self.resting_s.get(
            (name, +level), 0
        )
        self.gate, self.fan = (
            Gate(self, self.authority, self.retainer, self),
            Unit(site, "fan", lambda *_, **__: None),
        )
        self.at(0)

    def at(self, level):
        fan = self.fan
        fan.outputs, fan.asked, fan.seen, fan._last_seen = fan.values_at[level], level, level, level

    def move(self, level):
        return self.gate.move(self.fan, level, self.fan.values_at[level])

    def on_disk(self):
        return StateFile(self.site).recall(self.now(), self.at_s).state

    def now(self):
        return datetime.fromtimestamp(1.8e9, UTC)

    def monotonic(self):
        return self.at_s

    def sleep(self, seconds):
        self.sent.append(seconds)

    def contact(self, contact):
        self.clear_reads -= 1
        return False if self.clear_reads >= 0 else self.contacts[contact.address]

    def write(self, output, value, *, read_back=True):
        self.sent.append((output.address, value) if read_back is True else (output.address, value, read_back))
        self.saved.append(self.on_disk().moving)
        outcome = self.answers.pop(output.address, "confirmed")
        return Written(outcome, "" if outcome == "confirmed" else f"{outcome} at {output.address}")

    def relinquish(self, output):
        self.sent.append((output.address, None))
        return Written("confirmed")


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "state").mkdir()
    return Bench(load_site(tmp_path / "site.toml", SITE))


def test_shadow_has_no_gate(bench):
    bench.site = bench.site.model_copy(update={"site": bench.site.site.model_copy(update={"mode": "shadow"})})
    with pytest.raises(PermissionError, match=r"^there is no gate in shadow$"):
        Gate(bench, bench.authority, bench.retainer, bench)


def test_a_start_goes_through_its_steps_and_is_saved_and_counted_first(bench):
    bench.retainer.state.moving.clear()
    bench.retainer.save()
    assert bench.move(1) is True
    steps = [(CONTROL, 6, False), START_STEP_S, (CONTROL, 7, False), START_STEP_S]
    assert bench.sent == [(SPEED, 50), *steps, (CONTROL, 15)]
    assert (bench.saved[0], bench.on_disk().writes) == (["fan"], {"fan": 4})
    assert (bench.fan.seen, bench.fan.command, bench.fan.written_s) == (1, None, 1000)


def test_only_what_differs_is_written(bench):
    bench.at(1)
    bench.move(2)
    assert (bench.sent, bench.on_disk().writes) == ([(SPEED, 100)], {"fan": 1})


def test_a_tripped_drive_gets_its_start_steps_though_its_word_is_unchanged(bench):
    bench.at(1)
    bench.fan.seen = 0
    bench.move(2)
    assert bench.sent[:2] == [(SPEED, 100), (CONTROL, 6, False)]


@pytest.mark.parametrize("level", [0, 1])
def test_everything_is_written_when_the_read_back_is_no_guide(bench, level):
    bench.at(level)
    bench.move(level)
    assert bench.sent == [*zip((SPEED, CONTROL), bench.fan.values_at[level], strict=True)]
    bench.at(2)
    bench.fan.command, bench.sent = Command(0, (0, 6), 2000), []
    bench.move(1)
    assert bench.sent == [(SPEED, 50), (CONTROL, 15)]


def test_an_unknown_value_is_not_written(bench):
    bench.at(1)
    bench.gate.move(bench.fan, 0, (None, 6))
    assert bench.sent == [(CONTROL, 6)]


def barred(bench):
    bench.at(1)
    bench.gate.refresh(bench.fan)
    return (bench.move(2), bench.gate.fill_slot(bench.fan), bench.sent) == (False, None, [])


@pytest.mark.parametrize("state", TRANSITIONS)
def test_nothing_is_written_without_authority(bench, state):
    bench.authority.state = state
    assert barred(bench) == (state in ("shadow", "standby", "interlocked"))


@pytest.mark.parametrize("available", [False, None])
def test_a_unit_that_is_not_available_is_not_written(bench, available):
    bench.fan.available = available
    assert barred(bench)


def test_a_unit_that_cannot_be_seen_is_not_written(bench):
    bench.fan.seen = None
    assert (bench.move(1), bench.sent) == (False, [])


def test_a_lockout_that_was_given_this_instant_counts(bench):
    assert bench.move(0)
    bench.sent.clear()
    Orders(bench.site).give("lockout", "fan", reason="belt")
    assert barred(bench)


def test_min_off_bars_the_level_that_it_is_for(bench):
    bench.resting_s["fan", 2] = 0.5
    assert (bench.move(2), bench.move(1)) == (False, True)


@pytest.mark.parametrize(("address", "name"), [(0, "fire"), (1, "gas")])
def test_a_contact_that_has_just_tripped_is_latched_on_disk(bench, address, name):
    bench.contacts[address] = True
    assert barred(bench)
    assert (bench.authority.state, bench.on_disk().controller.tripped) == ("interlocked", [name])
    assert "an interlock has tripped" in bench.notes[0][1]


def test_a_contact_that_cannot_be_read_bars_the_rest_of_the_scan_and_no_more(bench):
    bench.contacts[0] = None
    assert (bench.move(1), bench.clear_reads) == (False, -1)
    bench.contacts[0] = False
    assert barred(bench)
    assert (bench.authority.state, bench.retainer.controller.latched) == ("active", [])


def test_a_fire_during_a_start_ends_it(bench):
    bench.contacts[0], bench.clear_reads = True, 2
    bench.move(1)
    assert bench.sent == [(SPEED, 50), (CONTROL, 6, False), START_STEP_S]
    assert bench.fan.command == Command(1, (50, 15), 1000, "an interlock tripped during its start")


@pytest.mark.parametrize("outcome", ["refused", "unknown"])
def test_a_start_step_that_is_not_confirmed_ends_it(bench, outcome):
    bench.answers[CONTROL] = outcome
    bench.move(1)
    assert (bench.sent[1:], bench.fan.command.refusal) == ([(CONTROL, 6, False)], f"{outcome} at 0")


@pytest.mark.parametrize(("before", "level", "writes"), [(0, 1, 1), (1, 0, 2), (1, 1, 2)])
def test_a_refusal_ends_a_start_but_not_a_stop(bench, before, level, writes):
    bench.at(before)
    bench.answers[SPEED] = "refused"
    bench.move(level)
    assert len(bench.sent) == writes
    assert bench.fan.command == Command(level, bench.fan.values_at[level], 1000, "refused at 1")


def test_a_write_whose_outcome_is_unknown_is_given_time_to_settle(bench):
    bench.answers[SPEED] = "unknown"
    bench.move(1)
    assert (bench.sent[-1], bench.fan.command) == ((CONTROL, 15), Command(1, (50, 15), 1020))


def test_a_refresh_repeats_what_stands_one_tick_before_it_is_due(bench):
    bench.at(1)
    for bench.at_s in (1000, 1049, 1050):
        bench.gate.refresh(bench.fan)
    assert (bench.sent, bench.retainer.state.writes) == ([(SPEED, 50), (CONTROL, 15)] * 2, {"fan": 4})


@pytest.mark.parametrize(
    ("command", "sent"),
    [
        (None, []),  # its outputs ask for a level at which it does not run
        (Command(1, (50, 15), 0, "refused"), []),
        (Command(1, (None, 15), 2000), [(CONTROL, 15)]),
    ],
)
def test_a_refresh_never_starts_a_unit_that_has_tripped_or_refused(bench, command, sent):
    bench.fan.outputs, bench.fan.asked, bench.fan.command = (50, 15), 1, command
    bench.gate.refresh(bench.fan)
    assert bench.sent == sent


def test_a_refresh_keeps_to_min_off_and_is_only_for_units_that_ask_for_it(bench):
    bench.at(1)
    bench.resting_s["fan", 1] = 5
    bench.gate.refresh(bench.fan)
    bench.at(0)
    bench.fan.actuator = bench.fan.actuator.model_copy(update={"refresh": None})
    bench.gate.refresh(bench.fan)
    assert not bench.sent


def test_a_slot_is_filled_with_what_runs_even_between_levels(bench):
    bench.fan.outputs, bench.resting_s["fan", 1] = (63, 15), 5
    assert bench.gate.fill_slot(bench.fan) == Written("confirmed")
    assert (bench.sent, bench.on_disk().writes) == ([(SPEED, 63), (CONTROL, 15)], {"fan": 2})
    bench.answers[CONTROL] = "refused"
    assert bench.gate.fill_slot(bench.fan).outcome == "refused"
    bench.fan.outputs = (63, None)
    assert bench.gate.fill_slot(bench.fan) is None


def test_the_slot_of_a_unit_with_one_output_is_filled_too(bench):
    fan = bench.fan
    fan.actuator, fan.outputs = fan.actuator.model_copy(update={"write": fan.actuator.writes[0]}), (63,)
    assert (bench.gate.fill_slot(fan), bench.sent) == (Written("confirmed"), [(SPEED, 63)])


def test_signals_and_relinquishing_pass_in_a_fire(bench):
    bench.authority.state, beat = "interlocked", bench.site.handover.heartbeat
    assert bench.gate.signal(beat, 3).outcome == bench.gate.signal(beat, 4, read_back=False).outcome
    bench.gate.relinquish(bench.fan.actuator.writes[0])
    assert bench.sent == [(9, 3), (9, 4, False), (SPEED, None)]
