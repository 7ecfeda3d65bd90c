import os
import socket
from functools import partial

import pytest

from controller.errors import Refused
from models import jobs
from models.jobs import run_jobs

# A scheduler opens an HTTP port even without a dashboard, by default on every interface.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def square_unless_blocked(folder, number):
    if (folder / f"blocked-{number}").exists():
        raise KeyboardInterrupt
    with (folder / "worked").open("a") as worked:
        worked.write(str(number))
    return number**2


def test_interrupted_work_resumes_where_it_stopped(tmp_path, capsys):
    run = partial(run_jobs, partial(square_unless_blocked, tmp_path), keep_in=tmp_path / "kept", workers=1)
    (tmp_path / "blocked-3").touch()
    with pytest.raises(KeyboardInterrupt):
        run([1, 2, 3, 4], "Squares")
    (tmp_path / "blocked-3").unlink()
    assert run([1, 2, 3, 4], "Squares") == [1, 4, 9, 16]
    assert (tmp_path / "worked").read_text() == "1234"
    assert "Squares: 4 of 4" in capsys.readouterr().err


def test_other_work_does_not_take_the_kept_results(tmp_path):
    assert run_jobs(partial(pow, 2), [3], "Powers", keep_in=tmp_path, workers=1) == [8]
    assert run_jobs(partial(pow, 3), [3], "Powers", keep_in=tmp_path, workers=1) == [27]


def test_a_damaged_result_is_worked_out_again(tmp_path):
    run_jobs(abs, [-3], "Sizes", keep_in=tmp_path, workers=1)
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(b"")
    assert run_jobs(abs, [-3], "Sizes", keep_in=tmp_path, workers=1) == [3]


def test_jobs_run_in_other_processes_and_come_back_in_order():
    results = run_jobs(lambda number: (number, os.getpid()), range(6), "Numbers", workers=2)
    assert [number for number, _ in results] == list(range(6))
    assert os.getpid() not in {pid for _, pid in results}


def test_a_scheduler_sends_the_same_jobs_to_its_workers():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, protocol="tcp", **LOOPBACK) as cluster:
        address, pids = cluster.scheduler_address, {nanny.pid for nanny in cluster.workers.values()}
        results = run_jobs(lambda n: (n, os.getpid()), range(12), "Numbers", scheduler=address)
    assert [number for number, _ in results] == list(range(12))
    assert {pid for _, pid in results} <= pids


def test_a_worker_that_dies_is_told_without_a_traceback():
    with pytest.raises(Refused, match="a worker died"):
        run_jobs(os._exit, [1, 1], "Exits", workers=2)


def test_a_scheduler_with_no_worker_is_named(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(jobs, "CONNECT_S", 1)
    with (
        distributed.LocalCluster(n_workers=0, protocol="tcp", **LOOPBACK) as cluster,
        pytest.raises(Refused, match=f"{cluster.scheduler_address}: it has no worker"),
    ):
        run_jobs(abs, [1], "Sizes", scheduler=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(jobs, "CONNECT_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(Refused, match=f"{address}: no Dask scheduler"):
            run_jobs(abs, [1], "Sizes", scheduler=address)
