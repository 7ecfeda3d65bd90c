"""One beat for each interval of elapsed time, whatever is done to the wall clock.

APScheduler keeps its times by the wall clock: a step back would stall a job, and a step from 1970 would
have it count every run that it missed. So the trigger keeps the beat on the monotonic clock, and the job
store asks it afresh whenever the scheduler wakes.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger


class _Elapsed(BaseTrigger):  # type: ignore[misc]
    def __init__(self, interval_s: float) -> None:
        self._interval_s, self._due_s = interval_s, time.monotonic() + interval_s

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        at_s = time.monotonic()
        if previous_fire_time and at_s >= self._due_s:  # beats that were missed are not made up
            self._due_s += ((at_s - self._due_s) // self._interval_s + 1) * self._interval_s
        return now + timedelta(seconds=self._due_s - at_s, microseconds=at_s < self._due_s)


class _Store(MemoryJobStore):  # type: ignore[misc]
    def get_due_jobs(self, now: datetime) -> Any:
        for job in self.get_all_jobs():
            job.next_run_time = job.trigger.get_next_fire_time(None, now)
            self.update_job(job)
        return super().get_due_jobs(now)


class ScanTimer:
    def __init__(self, interval_s: float, beat: Callable[[], None]) -> None:
        """`beat` is called on the scheduler's own thread, and must return at once."""
        self._scheduler = BackgroundScheduler(
            timezone=UTC, jobstores={"default": _Store()}, executors={"default": DebugExecutor()}
        )
        self._scheduler.add_job(beat, _Elapsed(interval_s), coalesce=True, misfire_grace_time=None)
        self._scheduler.start()

    def close(self) -> None:
        self._scheduler.shutdown()
