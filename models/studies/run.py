"""Running either study into a folder, from which it also resumes."""

from datetime import datetime
from functools import partial
from pathlib import Path

from controller.errors import Refused
from models.jobs import run_jobs
from models.logs import read_weather
from models.studies import battery_room, battery_room_findings, station, station_findings
from models.studies.bare_plant import bare_plant, whole_days
from models.studies.findings import Findings
from simulators.weather import generate

STUDIES = {
    battery_room.KIND: (battery_room_findings.study, battery_room.LEAST_DAYS),
    station.KIND: (station_findings.study, station.LEAST_DAYS),
}


def run_study(
    kind: str,
    folder: Path,
    weather_file: Path | None = None,
    seeds: int = 5,
    episodes: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Findings:
    if kind not in STUDIES:
        raise Refused(f'there is no study of "{kind}"; choose {" or ".join(STUDIES)}')
    (study, least_days), book = STUDIES[kind], bare_plant(kind).book
    if weather_file:
        weather = read_weather(weather_file, book.site)
    else:
        weather = generate(datetime(2021, 1, 1, tzinfo=book.site.site.timezone), days=365)
    if (days := whole_days(weather)) < least_days:
        raise Refused(f"{weather_file}: it has {max(days, 0)} whole days, and this study needs {least_days}")
    try:
        (folder / "runs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refused(f"{folder}: the results cannot be kept there: {error.strerror}") from None
    fan_out = partial(
        run_jobs, title="Training", keep_in=folder / "runs", workers=workers, scheduler=scheduler
    )
    findings = study(weather, seeds, episodes, fan_out)
    findings.save(folder, book)
    return findings
