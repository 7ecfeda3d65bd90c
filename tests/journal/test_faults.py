import contextlib
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from controller.errors import Refused
from controller.journal import journal_path
from tests.journal.story import Story, site_file
from tests.rig import wait_until

ROOT = Path(__file__).parents[2]
NOBODY = 65534
BUSY_DAEMON = """
import pathlib, sys
from tests.journal.story import Story
story = Story(pathlib.Path(sys.argv[1]))
while True:
    story.tick(running={"fan": story.committed % 2})
    print(story.committed, flush=True)
"""


@pytest.fixture
def story(tmp_path):
    return Story(site_file(tmp_path))


def decisions(story):
    with story.read() as reader:
        return len([*reader.decisions()])


def killed_while_writing(path):
    command = [sys.executable, "-c", BUSY_DAEMON, path]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as daemon:
        reported = [daemon.stdout.readline() for _ in range(200)]
        daemon.kill()
        return int([*reported, *daemon.stdout][-1])


@contextlib.contextmanager
def full_disk():
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@contextlib.contextmanager
def without_write_access(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.iterdir())}
    for path in modes:
        path.chmod(0o555)
    root = os.geteuid() == 0
    if root:
        os.seteuid(NOBODY)
    try:
        assert not os.access(folder, os.W_OK, effective_ids=True)
        yield
    finally:
        if root:
            os.seteuid(0)
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_killed_or_stopped_daemon_loses_no_row_and_a_reader_needs_no_write_access():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        Path(folder).chmod(0o755)
        story = Story(site_file(Path(folder)))
        reported = killed_while_writing(story.path)
        with without_write_access(story.site.site.state_dir):
            after_kill = decisions(story)
        assert after_kill >= reported >= 200
        story.run(1).journal.close()
        with without_write_access(story.site.site.state_dir):
            assert decisions(story) == after_kill + 1


def test_a_slow_reader_holds_nothing_up_and_sees_one_moment(story):
    with story.run(3).read() as reader:
        before = len(reader.history().at)
        story.run(30)
        assert (story.journal.trouble, story.committed) == (None, 3)
        assert len(reader.history().at) == before


def test_rows_wait_out_a_full_disk(story):
    story.run(1)
    with full_disk():
        story.run(30)
    assert "cannot be written" in story.journal.trouble
    assert story.committed == 1
    story.run(1)
    assert (story.journal.trouble, decisions(story)) == (None, 3)


def test_a_state_directory_that_cannot_be_made_is_only_trouble(tmp_path, story):
    (tmp_path / "state").write_text("in the way")
    assert "cannot be written" in story.run(2).journal.trouble


@pytest.mark.parametrize(
    "damage", [lambda old: b"x" * 5000, lambda old: old[:5000], lambda old: old[:4096] + b"x" * 60_000]
)
def test_a_damaged_journal_is_set_aside_whole_and_a_new_one_begun(story, damage):
    path = journal_path(story.site)
    for number in (1, 2):
        story = story.run(2).restart(after_s=60)
        path.write_bytes(damaged := damage(path.read_bytes()))
        with pytest.raises(Refused, match="cannot be read"):
            decisions(story)
        story.run(2)
        aside = path.with_suffix(f".damaged-{number}.sqlite")
        assert aside.read_bytes() == damaged
        assert str(aside) in story.journal.trouble
        with story.read() as reader:
            assert reader.history().readings["room_temperature"].tolist() == [22.5, 22.5]


def test_damage_among_old_rows_is_found_too(story):
    for number in range(200):
        story.tick(running={"fan": number % 2})
    story, path = story.restart(after_s=60), journal_path(story.site)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 // 4096 * 4096)
        file.write(bytes(4096))
    assert story.run(1).journal.trouble is None
    assert "damaged-1" in wait_until(lambda: story.run(1).journal.trouble)


def test_a_journal_that_is_deleted_under_the_daemon_is_begun_again(story):
    story.run(2)
    journal_path(story.site).unlink()
    with story.run(3).read() as reader:
        assert (len(reader.history().at), story.journal.trouble) == (3, None)


def test_a_later_release_s_journal_is_left_untouched(story):
    story, path = story.run(1).restart(), journal_path(story.site)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    assert "later release" in story.run(1).journal.trouble
    assert path.read_bytes() == before
    with pytest.raises(Refused, match="later release"):
        decisions(story)
