"""The daemon's journal, and what `export` makes of it."""

import numpy as np
from numpy.testing import assert_allclose

from controller.daemon import Daemon
from controller.journal import journal_path
from models.logs import read_log

ANOTHER_SYSTEMS_MAPPING = {"log.columns.room_temperature": {"column": "room_temperature", "unit": "F"}}


def test_the_journal_and_its_export_give_the_room_as_it_was(rig, tmp_path):
    room = rig("battery-room", {"site.tick": "30s", **ANOTHER_SYSTEMS_MAPPING}, live=False)
    truth = {}
    for _ in range(2):
        with Daemon(room.site, clock=room.sim) as daemon:
            for _ in range(60):
                daemon.tick()
                truth[room.sim.now().timestamp()] = (
                    room.sim.truth.room_temperature,
                    room.sim.levels["cooling"],
                )
                room.sim.advance(30)
        room.sim.advance(600)
    (exported := tmp_path / "export.csv").write_text(room.cli("export").stdout)

    for path in journal_path(room.site), exported:
        log = read_log(room.site, path, needs=[*room.site.sensors, *room.site.actuators])
        assert (log.step_s, [len(run.time_s) for run in log.runs]) == (60, [30, 30])
        assert not any("not in the log" in note for note in log.notes)
        for run in log.runs:
            temperature, cooling = np.array([truth[at] for at in run.time_s]).T
            assert_allclose(run.readings["room_temperature"], temperature, atol=0.5)
            assert_allclose(run.levels["cooling"], cooling)
            assert (run.readings["hottest_module"] > run.readings["coldest_module"]).all()
