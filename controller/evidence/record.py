"""All that a period of the journal has to say."""

import math
from datetime import UTC, datetime
from functools import cached_property

from controller.errors import Refused
from controller.evidence import findings, trial
from controller.evidence.saving import Saving, ShadowSaving
from controller.evidence.series import DAY_S, Series
from controller.journal import InCharge, Reader, journal_path
from controller.site import Site


class Record:
    def __init__(self, site: Site, since: float = -math.inf, until: float = math.inf) -> None:
        self.site = site
        with Reader(journal_path(site)) as reader:
            self.history = history = reader.history(since, until)
            if not len(history.at):
                raise Refused(f"{reader.path}: the journal holds nothing for that period")
            self.since, self.until = float(history.at[0]), float(history.at[-1])
            self.outcomes = reader.outcomes(history)
            self.alarms = findings.recurring(
                reader.alarms(since, until), datetime.fromtimestamp(self.until, UTC)
            )
            self.problems = reader.problems(since, until)
            self.events = [
                e
                for e in reader.events()
                if since <= e.at <= until and e.kind != "write" and "text" in e.detail
            ]
            self.commissioning = next(reversed(reader.commissionings()), None)
        self.series = Series(site, history)
        self.days = float(history.lasts_s.sum() / DAY_S)
        self.shadow = ShadowSaving.load(site)

    @cached_property
    def sides(self) -> dict[InCharge, findings.Side]:
        return findings.sides(self.series)

    @cached_property
    def trial(self) -> Saving | None:
        blocks = trial.pairs_of_blocks(self.series)
        if not blocks and self.site.site.mode != "trial":
            return None
        return trial.estimate(blocks, self.site.trial.block)

    @property
    def measured(self) -> bool:
        return bool(self.trial and self.trial.percent)

    @property
    def saving(self) -> Saving | None:
        """What was measured outranks what was simulated."""
        if not self.measured and self.shadow and self.shadow.percent:
            return self.shadow
        return self.trial or self.shadow

    @property
    def wants_replay(self) -> bool:
        """Whether a fit to the journal could add anything."""
        if self.measured or "legacy" not in self.sides:
            return False
        newest = self.history.at[self.history.under("legacy")][-1]
        return not self.shadow or newest - self.shadow.until.timestamp() >= DAY_S
