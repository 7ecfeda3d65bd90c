"""What a site's policy would have saved while it ran in shadow, from the journal alone."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.core.limits import measure
from controller.core.rulebook import Rulebook
from controller.core.snapshot import Readings
from controller.errors import Refused
from controller.evidence.saving import LEAST_DAYS, NO_COST, Saving
from controller.journal import journal_path
from controller.policies.policy_file import find_policy
from controller.site import Site
from models.export import Network, read_network
from models.fit.coverage import never_seen, too_thin
from models.fit.forecasts import FITTED_SHARE, forecast
from models.fit.history import MinuteHistory, history_of
from models.fit.identify import Identification
from models.fit.room import FittedRoom
from models.fit.saving import replay
from models.jobs import run_jobs
from models.logs import read_log
from simulators.kpi import LIMIT_OF_ROW
from simulators.plants import plant_for


class Shadow(NamedTuple):
    """All that an estimate needs, so that a worker on another computer opens no file."""

    site: Site
    history: MinuteHistory
    network: Network | None  # None for `rules`


def estimate(wanted: Sequence[tuple[Site, list[date]]], scheduler: str | None = None) -> list[Saving]:
    """For each site, on these days of its journal. It declines, with the reason, where they will not do."""
    read = [_read(site, dates) for site, dates in wanted]
    jobs = [each for each in read if isinstance(each, Shadow)]
    side_by_side = len(jobs) > 1 or scheduler
    done = iter(
        run_jobs(_saving, jobs, "Fitting", scheduler=scheduler) if side_by_side else map(_saving, jobs)
    )
    return [each if isinstance(each, Saving) else next(done) for each in read]


def _read(site: Site, dates: list[date]) -> Shadow | Saving:
    plant, policy, zone = plant_for(site), site.site.policy, site.site.timezone
    starts_s, ends_s = (
        np.array([datetime.combine(day + timedelta(later), time(), zone).timestamp() for day in dates])
        for later in (0, 1)
    )
    try:
        network = None if policy == "rules" else read_network(find_policy(policy), Rulebook(site))
        history = history_of(plant, read_log(site, [journal_path(site)], period=(starts_s[0], ends_s[-1])))
    except Refused as refusal:
        return Saving(declined=f"{refusal}.")
    at_s = 60.0 * history.strides.weather.epoch_minute[:, 0]
    on_a_date = np.searchsorted(starts_s, at_s, "right") > np.searchsorted(ends_s, at_s, "right")
    history = history.part(np.flatnonzero(on_a_date))
    if thin := too_thin(plant, history):
        return Saving(declined=thin, days_left=max(LEAST_DAYS - len(history.whole_days()), 0) or None)
    return Shadow(site, history, network)


def _logged_outside(book: Rulebook, readings: Readings) -> dict[str, float]:
    """The share of the known time outside each limit, as `Kpis.outside` names them."""
    measures, worst = measure(np, readings), dict[str, Array]()
    for row in book.limits.rows:
        name = LIMIT_OF_ROW.get(row.name, row.name)
        worst[name] = np.fmax(worst.get(name, np.nan), (measures[row.quantity] - row.bound) * row.sign)
    return {
        name: np.mean(past[known] > 0) for name, past in worst.items() if (known := ~np.isnan(past)).any()
    }


def _saving(shadow: Shadow) -> Saving:
    site, history, network = shadow
    plant, days = plant_for(site), history.whole_days()
    identification = Identification(plant, history)
    # The plant is tested on the first week, then on the first two, and so on, until it passes. So a later
    # day can widen the range, but cannot take it away.
    for end in days[LEAST_DAYS - 1 :: 7, -1] + 1:
        fit = identification.fit(FITTED_SHARE * end)
        forecasts = forecast(plant, history, fit, end=end)
        if not (misfit := FittedRoom(plant, history, (), fit, forecasts).misfit()):
            break
    else:
        return Saving(declined=f"{misfit} It is tested again after each week.", days_left=7 - len(days) % 7)
    room = FittedRoom(plant, history, (), identification.fit(), forecasts)
    replayed = replay(room, days, [network])
    if (cost_per_h := np.median(replayed.logged_costs.mean(axis=1))) <= 0:
        return Saving(declined=NO_COST)
    (scores,), minutes = replayed.scores, history.strides.weather.epoch_minute[days]
    how = (
        f"The weather and load of {replayed.days} days were replayed through {len(room.fit.ensemble)} "
        "simulated rooms that all fit the record. The range allows for how they differ, for their error "
        "against the meter, and for the scatter from day to day."
    )
    return Saving(
        percent=replayed.saving(0),
        since=datetime.fromtimestamp(60 * int(minutes.min()), UTC),
        until=datetime.fromtimestamp(60 * int(minutes.max() + 1), UTC),
        legacy_kw=np.median(replayed.logged_kw),
        daemon_kw=np.median([score.mean_kw for score in scores]),
        legacy_cost_per_h=cost_per_h,
        means=replayed.means(0),
        outside={name: np.median([s.outside[name] for s in scores]) for name in scores[0].outside},
        legacy_outside=_logged_outside(Rulebook(site), history.at(days.ravel()).readings),
        notes=[how, *never_seen(plant, history)],
    )
