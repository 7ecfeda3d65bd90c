"""Gaps, clock changes, values logged on change, and several files."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from controller.errors import Refused


def test_one_missing_row_is_a_gap(read, table):
    log = read(table("room_temperature", [21, 22, 23, None, 24, 25]))
    assert [run.readings["room_temperature"].tolist() for run in log.runs] == [[21, 22, 23], [24, 25]]
    assert log.notes[-1].endswith("with 1 gap")


def test_midnight_may_be_a_date_alone(read, table):
    log = read(table("room_temperature", [21, 22, 23], start="2024-03-12 23:55").replace(" 00:00", ""))
    assert [run.readings["room_temperature"].tolist() for run in log.runs] == [[21, 22, 23]]


def test_a_stray_date_costs_no_memory(read, table):
    log = read(table("room_temperature", [21] * 40, minutes=1) + "1980-01-01 00:00,21\n")
    assert [len(run.time_s) for run in log.runs] == [1, 40]


def test_stamps_that_wander_keep_one_run(read):
    rows = (f"2024-03-13 10:{5 * i:02}:{late:02},{20 + i}" for i, late in enumerate([1, 0, 9, 2, 14, 1]))
    (run,) = read("\n".join(["time,room_temperature", *rows])).runs
    assert_allclose(run.readings["room_temperature"], range(20, 26), atol=0.05)


def test_a_logger_whose_interval_was_changed_keeps_one_run(read, table):
    log = read(table("room_temperature", [21] * 100 + [22, None, None] * 30))
    assert (log.step_s, len(log.runs)) == (300, 1)


@pytest.mark.parametrize("newest_first", [False, True])
def test_the_hour_that_autumn_repeats_is_read_in_order(read, newest_first):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [f"2024-10-27 {clock},{20 + i}" for i, clock in enumerate(clocks)]
    (run,) = read("\n".join(["time,room_temperature", *rows[:: -1 if newest_first else 1]])).runs
    assert run.readings["room_temperature"].tolist() == [20, 21, 22, 23, 24, 25]


def test_a_repeated_hour_that_is_logged_once_is_dropped(read, table):
    log = read(table("room_temperature", range(20, 30), minutes=60, start="2024-10-26 22:00"))
    assert [len(run.time_s) for run in log.runs] == [4, 5]
    assert "dropped 1 row with no time that is certain" in log.notes[0]


def test_changes_stand_until_the_next_but_not_across_a_silence(read, table):
    rows = ["21,", "21,On", "21,", "21,", "21,Off", "21,", *[None] * 30, "21,", "21,On", "21,"]
    before, after = read(table("room_temperature,heater", rows)).runs
    assert_allclose(before.levels["heater"], [nan, 1, 1, 1, 0, 0])
    assert_allclose(after.levels["heater"], [nan, 1, 1])


def test_a_blank_among_samples_is_unknown(read, table):
    (run,) = read(table("room_temperature,cooling", ["21,1", "21,1", "21,", "21,2", "21,2"])).runs
    assert_allclose(run.levels["cooling"], [1, 1, nan, 2, 2])


def test_changes_between_steps_are_shared_out(read, table):
    changes = "time,cooling\n2024-03-13 00:00,0\n2024-03-13 00:06,2\n2024-03-13 00:12:30,1\n"
    mapping = 'log.columns.cooling = { column = "cooling", on_change = true }'
    (run,) = read(table("room_temperature", [21] * 4), changes, mapping=mapping).runs
    assert_allclose(run.duty["cooling"][:, :3], [[1, 0, 0], [0.2, 0, 0.8], [0, 0.5, 0.5], [0, 1, 0]])


def test_a_file_of_changes_is_known_by_itself(read, table):
    changes = table("heater", ["On", None, None, "Off", "On", *[None] * 9, "Off", *[None] * 25, "On"])
    (run,) = read(table("room_temperature", [21] * 60), changes).runs
    assert run.levels["heater"].tolist() == [1] * 3 + [0] + [1] * 10 + [0] * 26 + [1] * 20


def test_a_sensor_logged_on_change_stands_when_the_mapping_says_so(read, table):
    mapping = 'log.columns.state_of_charge = { column = "soc", on_change = true }'
    (run,) = read(table("room_temperature,soc", ["21,50", "21,", "21,", "21,52"]), mapping=mapping).runs
    assert run.readings["state_of_charge"].tolist() == [50, 50, 50, 52]


def test_a_longer_step_keeps_the_time_at_each_level(read, table):
    rows = [f"{20 + i},{level}" for i, level in enumerate([0, 1, 1, 2, 2, 2, 0])]
    (run,) = read(table("room_temperature,cooling", rows), step_s=900).runs
    assert run.readings["room_temperature"].tolist() == [20, 23, 26]
    assert_allclose(run.duty["cooling"][:, :3], [[1 / 3, 2 / 3, 0], [0, 0, 1], [nan] * 3])


@pytest.mark.parametrize(
    ("header", "rows", "column"),
    [
        ("a", ["Off", "Low", "HIGH"], '{ column = "a", words = { low = 1, High = 2 } }'),
        ("a", [0, 25, 50], '{ column = "a", values = [0, 25, 50, 75, 100] }'),
        ("a", [27, 25, 23], '{ column = "a", values = [27, 25, 23, 21, 19] }'),
        ("a,b", ["Off,Off", "Off,On", "On,On"], '["a", "b"]'),
    ],
)
def test_levels_are_read_from_words_numbers_or_stages(read, table, header, rows, column):
    text = table(f"room_temperature,{header}", [f"21,{row}" for row in rows])
    assert read(text, mapping=f"log.columns.cooling = {column}").runs[0].levels["cooling"].tolist() == [
        0,
        1,
        2,
    ]


def test_numbers_that_are_no_levels_are_refused_with_the_values_seen(read, table):
    with pytest.raises(Refused, match=r'line 3: "100".*values = \[0, 100\]'):
        read(table("room_temperature,heater", ["21,0", "21,100", "21,100"]))


def test_modules_are_summed_up_from_those_that_answer(read, table):
    (run,) = read(
        table("room_temperature,module_temperatures[0],Module Temperature 2", ["21,24,28", "21,,27"])
    ).runs
    summary = [run.readings[f"{which}_module"].tolist() for which in ("coldest", "mean", "hottest")]
    assert summary == [[24, 27], [26, 27], [28, 27]]


def test_a_file_of_modules_and_a_file_of_their_summary_join(read, table):
    later = table("room_temperature,mean_module", ["21,27", "21,28"], start="2024-03-13 00:10")
    (run,) = read(table("room_temperature,module_temperatures", ["21,25", "21,26"]), later).runs
    assert run.readings["mean_module"].tolist() == [25, 26, 27, 28]


@pytest.mark.parametrize(("kwh", "kw"), [([1, 0.5, 1], [12, 6, 12]), ([900, 900.5, 901.5], [nan, 6, 12])])
def test_energy_for_each_interval_or_on_a_meter_becomes_power(read, table, kwh, kw):
    (run,) = read(table("room_temperature,hvac_power (kWh)", [f"21,{each}" for each in kwh])).runs
    assert_allclose(run.readings["hvac_power"], kw)


def test_files_that_overlap_or_differ_in_form_make_one_log(read, table):
    first = table("room_temperature", [20, 21, 22, 23])
    second = table("room_temperature", [22, 23, 24], start="2024-03-13 00:10")
    hourly = "Datum;Aussen\n12.03.2024 23:00;0\n13.03.2024 00:00;1,2\n"
    mapping = '[log.files."*2.csv"]\ntime = "Datum"\ntimezone = "UTC"\ncolumns.outdoor_temperature = "Aussen"'
    (run,) = read(second, first, hourly, mapping=mapping).runs
    assert run.readings["room_temperature"].tolist() == [20, 21, 22, 23, 24]
    assert_allclose(run.readings["outdoor_temperature"], np.arange(5) / 10)


def test_logs_of_two_rooms_are_refused(read, table):
    with pytest.raises(Refused, match="room_temperature has different values for the same time"):
        read(table("room_temperature", [21] * 30), table("room_temperature", [24] * 30))
