import errno
import json
import re
import shutil
import socket
import subprocess
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from controller.field.mqtt.broker import Broker
from controller.site import load_site
from controller.views.live import Live
from controller.views.live_file import look
from controller.views.publishers import Publishers
from tests.journal.story import Story, alarm, site_file
from tests.rig import wait_until

MONITORING = Path(__file__).parents[2] / "deploy" / "monitoring"
HOSTILE = '<script>"\\=1+1'
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def scrape(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/metrics") as reply:
        return reply.read().decode()


@pytest.fixture
def scraped(tmp_path):
    port = free_port()
    story = Story(site_file(tmp_path, {"site.name": HOSTILE, "metrics.port": port}, {"heater": "=1+1"}))
    with closing(Publishers(story.site)) as publishers:
        readings = {"room_temperature": 26.0, "outdoor_humidity": None}
        publishers.show(
            story.tick(
                readings=readings, propose={"fan": 0}, alarms=alarm(), scan_s=0.25, locked={"=1+1": "repair"}
            )
        )
        return scrape(port)


def test_the_live_state_shows_limits_timers_and_reasons(tmp_path):
    story = Story(site_file(tmp_path))
    assert look(story.site)[0] is None
    story.tick(running={"cooling": 1, "fan": 1})
    Publishers(story.site).show(
        story.tick(readings={"room_temperature": 26.0}, propose={"cooling": 1, "fan": 1})
    )
    live = look(story.site)[0]
    assert (live.daemon, live.units["cooling"].resting_s, live.units["cooling"].proposed) == (
        "running",
        300,
        1,
    )
    assert {limit.name: limit.state for limit in live.limits}["too warm"] == "outside"
    assert "min_off" in [reason.rule for reason in live.reasons]
    assert (live.readings["module_temperatures"].lowest, live.readings["module_temperatures"].value) == (
        24,
        25,
    )


def test_a_change_shows_at_once_and_a_mere_reading_within_three_ticks(tmp_path):
    story, shown = Story(site_file(tmp_path)), []
    publishers = Publishers(story.site)
    for number in range(6):
        publishers.show(story.tick(readings={"hvac_power": number}, hold={"fan": 0} if number == 5 else {}))
        shown.append(look(story.site)[0].readings["hvac_power"].value)
    assert shown == [0, 0, 0, 3, 3, 5]


def test_a_daemon_that_stopped_is_told_from_one_that_fell_silent(tmp_path):
    story = Story(site_file(tmp_path))
    with closing(Publishers(story.site)) as publishers:
        publishers.show(story.tick())
        live = look(story.site)[0]
        assert live.model_copy(update={"monotonic_s": live.monotonic_s - 46}).daemon == "silent"
    assert look(story.site)[0].daemon == "stopped"


def test_a_step_of_the_clock_does_not_make_a_running_daemon_look_hung(tmp_path, monkeypatch):
    story = Story(site_file(tmp_path))
    with closing(Publishers(story.site)) as publishers:
        publishers.show(story.tick())
        monkeypatch.setattr("time.time", lambda: 5.0)
        assert look(story.site)[1] == "running"


def test_a_reload_is_never_seen_as_a_stop(tmp_path):
    story, port = Story(site_file(tmp_path)), free_port()
    with closing(Publishers(story.site)) as publishers:
        publishers.show(story.tick())
        publishers.reload(load_site(site_file(tmp_path, {"metrics.port": port})))
        assert look(story.site)[1] == "running"
        publishers.show(story.tick())
        assert "airwarden_ticking" in scrape(port)


def test_the_state_stays_live_on_a_full_disk_even_after_a_restart(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    story = Story(site_file(tmp_path))
    for alarms in ("first", "second"):
        with closing(Publishers(story.site)) as publishers:
            publishers.show(story.tick())
            monkeypatch.setattr("controller.views.live_file.create", no_space)
            publishers.show(story.tick(alarms=alarm(alarms)))
            live, daemon = look(story.site)
            assert (daemon, live.alarms[0].key) == ("running", alarms) and "No space" in publishers.trouble
        assert look(story.site)[1] == "stopped"


@pytest.mark.parametrize(("changes", "kw"), [({}, 2.0), ({"sensors.hvac_power": None}, None)])
def test_the_days_energy_outlasts_a_restart_leaves_out_its_gap_and_ends_at_midnight(tmp_path, changes, kw):
    story = Story(site_file(tmp_path, changes))
    kw = kw or story.site.actuators["fan"].kw[1]
    for hours in (1, 2):
        with closing(Publishers(story.site)) as publishers:
            for _ in range(31):
                publishers.show(story.tick(120, running={"fan": 1}))
        used = look(story.site)[0].energy
        assert (used.kwh, used.counted_s) == pytest.approx((kw * hours, 3600 * hours))
        story = story.restart(after_s=5 * 3600)
    Publishers(story.site).show(story.restart(after_s=3 * 3600).tick())
    assert look(story.site)[0].energy.kwh == 0


def test_a_taken_port_or_a_blocked_folder_is_only_trouble_and_mends_itself(tmp_path):
    (tmp_path / "state").write_text("in the way")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        story = Story(site_file(tmp_path, {"metrics.port": port}))
        publishers = Publishers(story.site)
        publishers.show(story.tick())
    assert "live state" in publishers.trouble and f":{port}" in publishers.trouble
    (tmp_path / "state").unlink()
    with closing(publishers):
        publishers.show(story.tick(running={"fan": 1}))
        assert publishers.trouble is None and "airwarden_ticking" in scrape(port)


def test_metrics_keep_names_as_text_and_leave_out_what_is_unknown(scraped):
    samples = [sample for family in text_string_to_metric_families(scraped) for sample in family.samples]
    assert {sample.labels.pop("site") for sample in samples} == {HOSTILE}
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["airwarden_reading", "room_temperature"] == 26
    assert (
        values["airwarden_locked_out", "=1+1"] == values["airwarden_alarm", "fire", "critical", "Fire"] == 1
    )
    assert values["airwarden_limit_outside", "too warm", "room temperature"] == 1
    assert values[("airwarden_scan_duration_seconds",)] == 0.25
    assert values["airwarden_reading_good", "outdoor_humidity"] == 0
    assert ("airwarden_reading", "outdoor_humidity") not in values


def test_the_alerts_and_grafana_ask_only_for_metrics_that_exist(scraped):
    texts = (MONITORING / "alerts.yml").read_text() + (MONITORING / "grafana.json").read_text()
    asked = {*re.findall(r"airwarden_\w+", texts)}
    assert len(asked) > 8 and asked <= {*re.findall(r"^(\w+){", scraped, re.MULTILINE)}


@needs_promtool
def test_promtool_accepts_the_metrics_the_alerts_and_grafanas_queries(scraped, tmp_path):
    panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    for words in (
        ["check", "metrics"],
        ["check", "rules", MONITORING / "alerts.yml", tmp_path / "panels.yml"],
        ["test", "rules", Path(__file__).with_name("alerts_test.yml")],
    ):
        done = subprocess.run(["promtool", *words], input=scraped, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_mqtt_carries_state_and_alarms_and_the_broker_tells_of_a_killed_daemon(rig):
    site = rig("battery-room", {"site.tick": "0.2s", "publish": {"device": "weather", "topic": "plant/aw"}})
    heard = {}

    def hear(topic, payload, _retained):
        heard[topic.removeprefix("plant/aw/")] = payload

    with closing(Broker(site.site.devices["weather"], ["plant/aw/#"], hear)):
        daemon = site.run()
        wait_until(lambda: heard.get("status") == b"online")
        assert Live.model_validate_json(heard["state"]).in_charge == "legacy"
        site.sim.inject("trip", "fire")
        wait_until(lambda: "interlock:fire" in [each["key"] for each in json.loads(heard["alarms"])])
        daemon.kill()
        wait_until(lambda: heard["status"] == b"offline")
