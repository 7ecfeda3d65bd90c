"""The live views where the simple answer would be untrue."""

import errno
import os
import re
from contextlib import closing
from functools import partial

import pytest

from controller.daemon import Daemon
from controller.state.accepted import keep_accepted, watched_sites
from controller.views import live_file, wording
from controller.views.dashboard import Dashboard
from controller.views.dashboard.history import history
from controller.views.live_file import LiveFile, look
from controller.views.names import alarm_title
from controller.views.overview import Health, SiteSource, overview
from controller.views.publishers import Publishers
from controller.views.status import site_status
from tests.journal.story import Story, alarm, site_file
from tests.views.test_dashboard_server import get


def sources(paths):
    return [SiteSource(*each) for each in watched_sites(paths)]


@pytest.mark.parametrize(
    ("mode", "key", "state", "said"),
    [
        ("active", "interlock:fire", "tripped", "An interlock has tripped: Airwarden is not in charge"),
        ("active", "interlock:fire", "unreadable", "An interlock cannot be read: Airwarden is not in charge"),
        ("active", "state:lost", None, "A critical alarm stands: Airwarden is not in charge"),
        ("shadow", "smoke", None, "Smoke: Airwarden is in shadow, and only watches"),
    ],
)
def test_the_headline_names_what_keeps_airwarden_out(tmp_path, mode, key, state, said):
    story = Story(site_file(tmp_path, {"site.mode": mode}))
    with closing(Publishers(story.site)) as publishers:
        interlocks = {"fire": state} if state else {}
        publishers.show(story.tick(in_charge="interlock", alarms=alarm(key), interlocks=interlocks))
        live, _ = look(story.site)
    assert wording.authority(live).text == said
    assert "tripped" not in wording.proposal(live)


def test_a_remedy_that_is_held_back_is_not_titled_full_capacity():
    assert alarm_title("capacity:too warm") == "A limit cannot be met: too warm"


def test_an_estimate_is_never_shown_as_a_reading(tmp_path):
    story = Story(site_file(tmp_path)).run(5)
    story.run(120, readings={"room_temperature": 8.0})
    with closing(Publishers(story.site)) as publishers, Dashboard(story.site) as server:
        publishers.show(story.last)
        page, (row,) = get(server, "/now")[1], overview(sources([story.path]))
        status = site_status(story.site, row.live, {})
    assert story.last.decision.suspect == ["room_temperature"]
    assert "This is an estimate; it reads 8.0 °C" in page
    assert re.search("at least 20 °C .* an estimate; it reads 8.0 °C", status)
    assert "estimate" not in re.search("Hottest module.*", status)[0]
    assert row.limit.tone == "wait" and "an estimate" in row.limit.text


def test_the_history_gives_smoke_as_the_reason_for_a_handover(tmp_path):
    story = Story(site_file(tmp_path, example="station")).run(3, readings={"pm25": 20.0}, in_charge="daemon")
    story.run(3, readings={"pm25": 800.0}, in_charge="interlock")
    assert "looks like smoke" in history(story.site, {})["html"]


def test_a_proposal_that_was_overruled_for_another_unit_is_not_called_unchanged(tmp_path):
    locked = Story(site_file(tmp_path))
    locked.controller.step = partial(locked.controller.step, locked=["cooling"])
    story = locked.run(2, propose={"cooling": 1, "fan": 1}).run(1, propose={"cooling": 1, "fan": 2})
    assert "did not change this part of it" in history(story.site, {})["html"]


@pytest.fixture
def burning(rig):
    site = rig("battery-room", {"site.state_dir": "elsewhere"}, live=False)
    daemon = site.enter_context(Daemon(site.site, site.sim, site.path))
    keep_accepted(site.path, site.site, site.path.read_text())
    site.sim.inject("trip", "fire")
    daemon.tick()
    return site


def test_a_broken_file_does_not_hide_the_alarms_of_its_daemon(burning):
    burning.path.write_text(f"{burning.path.read_text()}\n[oops")
    done = burning.cli("status")
    assert done.returncode == 4 and "interlock:fire" in done.stdout and "site.toml" in done.stderr


def test_a_copy_of_a_running_sites_file_neither_hides_it_nor_passes_for_it(burning):
    (burning.folder / "copy.toml").write_text(burning.path.read_text())
    running, copy = overview(sources([burning.folder]))
    assert (running.path, running.health) == (burning.path, Health.CRITICAL)
    assert "fire has tripped" in running.alarm.text and "copy.toml" in running.refusal
    assert (copy.health, copy.live) == (Health.REFUSED, None)


def test_a_daemon_whose_site_is_renamed_under_it_is_still_found(burning):
    burning.path.write_text(burning.path.read_text().replace('name = "battery-room"', 'name = "north"'))
    (row,) = overview(sources([burning.path]))
    assert row.health == Health.CRITICAL and "restart the daemon" in row.refusal


def test_a_daemon_on_a_read_only_disk_is_shown_as_it_is(tmp_path, monkeypatch):
    story = Story(site_file(tmp_path))
    (memory := tmp_path / "memory").mkdir()
    monkeypatch.setattr(live_file, "IN_MEMORY", memory)

    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    with closing(Publishers(story.site)) as predecessor:
        predecessor.show(story.tick())
    story.site.site.state_dir.chmod(0o750)
    with monkeypatch.context() as disk:
        disk.setattr(LiveFile, "_replace", refuse)
        disk.setattr(LiveFile, "_overwrite", refuse)
        with closing(Publishers(story.site)) as publishers:
            publishers.show(story.tick(alarms=alarm()))
            live, daemon = look(story.site)
            assert (daemon, [each.key for each in live.alarms]) == ("running", ["fire"])
            assert "Read-only" in publishers.trouble
    assert look(story.site)[1] == "stopped" and look(story.site)[0].alarms
    assert [path.stat().st_mode & 0o777 for path in memory.iterdir()] == [0o640]
    with closing(Publishers(story.site)) as mended:
        mended.show(story.tick())
    assert not [*memory.iterdir()] and not look(story.site)[0].alarms
