"""A file as people really save it gives the clean file's result, or a message that names the cause."""

import gzip
import tomllib
from datetime import UTC, date, datetime, time

import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

from controller.errors import Refused
from models.logs import read_log, sheet

NOON = datetime(2024, 3, 13, 11, tzinfo=UTC).timestamp()  # in Berlin
CLEAN = "time,room_temperature,battery_power\n2024-03-13 12:00,21.5,-1200\n2024-03-13 12:05,22,35.25\n"
FRENCH = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(log):
    (run,) = log.runs
    assert run.time_s.tolist() == [NOON, NOON + 300]
    assert_allclose(run.readings["room_temperature"], [21.5, 22])
    assert_allclose(run.readings["battery_power"], [-1200, 35.25])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n\n"),
        FRENCH,
        FRENCH.replace("-1200", "-1.200"),
        FRENCH.replace("-1200", "−1\xa0200"),
        CLEAN.replace("-1200", '"-1,200"'),
        'Trend "A, room 2\nExported,2024-04-01 08:00\n\n' + CLEAN + "Total,43.5,\n",
        CLEAN.replace("time,room_temperature", "Timestamp,Room Temperature (°C)"),
        CLEAN.replace("21.5", "70.7").replace(",22,", ",71.6,").replace("ture", "ture [°F]"),
        CLEAN.replace("21.5", "70.7").replace(",22,", ",71.6,").replace("power\n", "power\n,degF,-\n"),
        CLEAN.replace("21.5", "70.7 °F").replace(",22,", ",71.6 °F,"),
        CLEAN.replace("time", "Date,Time").replace(" 12", ",12"),
        CLEAN.replace("time", "Time (UTC)").replace(" 12", " 11"),
    ],
)
def test_layouts_and_numbers_read_alike(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize(
    "stamps",
    [
        "13/03/2024 12:0{}",
        "3/13/2024 12:0{}:00 PM",
        "13.03.2024 12:0{}",
        "13-Mar-24 12:0{}:00 PM CET",
        '"Wednesday, March 13, 2024 12:0{} pm"',
        "2024-03-13T11:0{}:00.000Z",
        "2024-03-13 06:0{} -0500",
        "2024. 3. 13. 12:0{}",
        ("45364.5", "45364.503472"),
        (f"{NOON:.0f}", f"{NOON + 300:.0f}"),
    ],
)
def test_spellings_of_time_read_alike(read, stamps):
    first, second = stamps if isinstance(stamps, tuple) else (stamps.format(0), stamps.format(5))
    assert_clean(read(CLEAN.replace("2024-03-13 12:00", first).replace("2024-03-13 12:05", second)))


def test_a_packed_file_reads_alike(site, tmp_path):
    (path := tmp_path / "trend.CSV.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_clean(read_log(site(), path))


@pytest.mark.parametrize("rival", [False, True])
def test_a_workbook_reads_alike_if_it_is_clear_which_sheet_is_meant(site, tmp_path, rival):
    with xlsxwriter.Workbook(path := tmp_path / "trend.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Exported by the building system")
        page = book.add_worksheet("Data")
        page.write(1, 1, "Room 2")
        page.write_row(3, 1, ["Date", "Time", "room_temperature", "battery_power"])
        for row, (minute, *values) in enumerate([(0, 21.5, -1200), (5, 22, 35.25)], 4):
            page.write(row, 1, date(2024, 3, 13), book.add_format({"num_format": "dd/mm/yyyy"}))
            page.write(row, 2, time(12, minute), book.add_format({"num_format": "hh:mm"}))
            page.write_row(row, 3, values)
        if rival:
            book.add_worksheet("Other room").write_row(0, 0, ["time", "room_temperature"])
    if rival:
        with pytest.raises(Refused, match=r"the sheets Data, Other room.*sheet = "):
            read_log(site(), path)
    assert_clean(read_log(site('log.sheet = "Data"' * rival), path))


@pytest.mark.parametrize(
    ("text", "message", "mapping"),
    [
        (
            CLEAN.replace("2024-03-13", "03/04/2024"),
            'line 2: "03/04/2024" is 2024-04-03 if day-first',
            'dates = "day-first"',
        ),
        (
            FRENCH.replace("21,5", "21,500").replace("35,25", "35"),
            'line 2: "21,500" may have a',
            'decimal = ","',
        ),
        (
            CLEAN.replace("ture", "ture (°C)").encode("cp1252"),
            "line 1: this is not utf-8",
            'encoding = "cp1252"',
        ),
        (CLEAN.encode("utf-16"), "line 1: this is not utf-8", 'encoding = "utf-16"'),
        (CLEAN.replace("03-13 12", "03-31 02"), "line 2: .* never was in Europe/Berlin", 'timezone = "UTC"'),
        (CLEAN.replace(",2", " EDT,2"), "line 2: EDT is not the time of", 'timezone = "America/New_York"'),
    ],
)
def test_what_is_ambiguous_is_refused_until_the_site_file_settles_it(read, text, message, mapping):
    with pytest.raises(Refused, match=f"{message}.*{mapping.split()[0]} = .* under \\[log\\]"):
        read(text)
    assert read(text, mapping=f"log.{mapping}").runs[0].readings["room_temperature"].tolist() == [21.5, 22]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (CLEAN.split("\n")[0], "no rows under the header"),
        (CLEAN.replace(".", ","), 'line 2: "-1200" lies past the last of the 3 named columns'),
        (FRENCH.replace("35,25", "35.25"), 'line 2: "21,5" has a decimal comma, but "35.25" on line 3'),
        (CLEAN.replace("-1200", "(1200)").replace("35.25", "(35)"), r'line 2: "\(1200\)" .* is not a number'),
        (CLEAN.replace("21.5", "70.7").replace(",22,", ",71.6,"), r'line 2: "70.7".*unit = "°F"'),
        (CLEAN.replace("power", "power (BTU/h)"), 'in "BTU/h", which is none of kW'),
        (CLEAN.replace("battery_power", "room_temperature"), "columns 2 and 3"),
        (CLEAN.replace("2024-03-13 ", ""), 'line 2: "12:00" is not a date with a time'),
        (CLEAN.replace("2024-03-13", "13/03/2024", 1).replace("2024-03-13", "03/13/2024"), "line [23]: "),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(read, text, message):
    with pytest.raises(Refused, match=rf"trend0\.csv.*{message}"):
        read(text)


def test_an_unmapped_file_is_offered_a_mapping_that_works(read):
    text = CLEAN.replace("time,room_temperature,battery_power", 'Zeit,"ZN-T ""2""",Batt kW')
    with pytest.raises(Refused) as refusal:
        read(text)
    mapping = str(refusal.value).split("\n\n", 1)[1]
    assert '# cooling = ""' in mapping
    assert tomllib.loads(mapping)["log"]["time"] == "Zeit"
    assert_clean(read(text, mapping=mapping))


def test_a_needed_point_that_is_missing_is_offered_a_mapping(read, table):
    with pytest.raises(Refused, match=r'(?s)there is no cooling.*cooling = "AHU1 Cooling Stage"'):
        read(table("room_temperature,AHU1 Cooling Stage", ["21,0", "22,1"]), needs=["cooling"])


def test_a_misspelt_point_in_the_mapping_is_refused(read):
    with pytest.raises(Refused, match='is it "cooling"'):
        read(CLEAN, mapping='log.columns.coling = "x"')


def test_a_sensor_with_a_unit_of_its_own_leaves_a_bare_column_in_doubt(site, tmp_path):
    (path := tmp_path / "trend.csv").write_text(CLEAN)
    plain = site()
    in_watts = plain.sensors | {
        "battery_power": plain.sensors["battery_power"].model_copy(update={"unit": "W"})
    }
    with pytest.raises(Refused, match="may be in W, as the sensor is, or in kW"):
        read_log(plain.model_copy(update={"sensors": in_watts}), path)


def test_one_odd_cell_does_not_set_the_unit_of_its_column(read, table):
    log = read(table("room_temperature,battery_power,co2", ["21,1.5E3,400", "70 F,2E3,400", "22,-1e2,400"]))
    assert_allclose(log.runs[0].readings["room_temperature"], [21, np.nan, 22])
    assert_allclose(log.runs[0].readings["battery_power"], [1500, 2000, -100])


def test_a_mapped_column_that_no_file_has_is_named(read):
    log = read(CLEAN, mapping='log.columns.cooling = "Stgae"')
    assert "cooling is mapped to Stgae, but no file has values there" in log.notes


def test_each_dropped_value_is_accounted_for(read, table):
    cells = ["21", "n/a", "21", "<5", "21", "-999", "21", "0", "21", "32767", "21", "inf"]
    mapping = 'log.columns.room_temperature = { column = "t", invalid = [-999] }'
    log = read(table("t,co2", [f"{cell},400" for cell in cells]), mapping=mapping)
    assert_allclose(log.runs[0].readings["room_temperature"], [21, np.nan] * 6)
    for told in (
        '2 values with no number, such as "n/a" under "t" on line 3',
        '1 value past the instrument\'s range, such as "<5"',
        '1 value marked as no reading, such as "-999"',
        '1 value over 12 K from those around, such as "0"',
        '1 value that cannot be true, such as "32767" under "t" on line 11',
    ):
        assert told in "\n".join(log.notes)


def test_a_file_that_unpacks_past_the_limit_is_refused(site, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MOST_BYTES", 10_000)
    (path := tmp_path / "trend.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 1000))
    with pytest.raises(Refused, match="export fewer days"):
        read_log(site(), path)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.epw", "a.sqlite"])
def test_a_missing_or_damaged_file_is_refused_by_name(site, tmp_path, name):
    for _ in ("missing", "damaged"):
        with pytest.raises(Refused, match=name):
            read_log(site(), tmp_path / name)
        (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(4000))
