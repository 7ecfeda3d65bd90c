"""Long work as independent jobs: fanned out, shown as progress, and kept so that a second run resumes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from controller.errors import Refused

Job = TypeVar("Job")
Result = TypeVar("Result")
CONNECT_S = 10
DIED = "a worker died at its job, perhaps for lack of memory"


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    title: str,
    *,
    keep_in: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Result]:
    """`work(job)` for each job, in their order. `work` is a module's function, or a `partial` of one.

    Each result is saved in `keep_in` as it arrives, under a hash of the work and the job, and is not worked
    out again. `workers` is by default one for each core; `scheduler` is the address of a Dask cluster.
    """
    paths = _paths(keep_in, work, jobs) if keep_in else []
    results: dict[int, Result] = {}
    for place, path in enumerate(paths):
        with suppress(Exception):  # missing, damaged or from another release: it is worked out again
            results[place] = joblib.load(path)
    left = [place for place in range(len(jobs)) if place not in results]
    if left:
        with _backend(workers, scheduler), _bar(title, len(results), len(jobs)) as advance:
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None)
            for place, result in parallel(
                joblib.delayed(_numbered)(place, work, jobs[place]) for place in left
            ):
                results[place] = result
                if paths:
                    _keep(result, paths[place])
                advance()
    return [results[place] for place in range(len(jobs))]


def _numbered(place: int, work: Callable[[Job], Result], job: Job) -> tuple[int, Result]:
    return place, work(job)


def _paths(folder: Path, work: object, jobs: Sequence[object]) -> list[Path]:
    shared = joblib.hash((version("airwarden"), work))
    return [folder / f"{joblib.hash((shared, job))}.joblib" for job in jobs]


def _keep(result: object, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.part")
    joblib.dump(result, partial)
    partial.replace(path)


def _backend(workers: int | None, scheduler: str | None) -> AbstractContextManager[Any]:
    return _cluster(scheduler) if scheduler else _processes(workers)


@contextmanager
def _processes(workers: int | None) -> Iterator[None]:
    try:
        with joblib.parallel_config("loky", n_jobs=workers or -1):
            yield
    except BrokenExecutor:
        raise Refused(f"{DIED}; run fewer jobs at a time") from None


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise Refused("--scheduler needs Dask: install Airwarden with its [cluster] extra") from None
    try:
        client = Client(address, timeout=CONNECT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Refused(f"--scheduler {address}: no Dask scheduler answers there ({error})") from None
    with client, joblib.parallel_config("dask", n_jobs=-1, wait_for_workers_timeout=CONNECT_S):
        try:
            joblib.effective_n_jobs()  # it waits for a first worker, and wakes a cluster that scales itself
        except TimeoutError:
            raise Refused(f"--scheduler {address}: it has no worker; start one with `dask worker`") from None
        try:
            yield
        except KilledWorker:
            raise Refused(f"--scheduler {address}: {DIED}") from None


@contextmanager
def _bar(title: str, done: int, total: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and a line for each job in a log."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, completed=done, total=total)

        def advance() -> None:
            bar.advance(task)
            if not console.is_terminal:
                console.print(f"{title}: {bar.tasks[0].completed:.0f} of {total}", markup=False)

        yield advance
