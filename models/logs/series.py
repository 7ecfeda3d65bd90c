"""One point's values through time, and how long each can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from controller.core import Array

FINEST_S, COARSEST_S = 60.0, 3 * 3600.0  # of the interval between samples
LATE = 1.5  # a sample this many intervals after the last is late; any later, and one is missing
UNTIL_NEXT = np.inf


@dataclass(frozen=True)
class Series:
    at: Array  # seconds since 1970, rising
    values: Array  # NaN where the logger said that it did not know
    interval_s: Array  # at which the logger was sampling then, or UNTIL_NEXT if it logs changes alone

    @classmethod
    def sampled(cls, at: Array, values: Array) -> Self:
        """The interval is judged from the neighbours, since people change it part of the way through."""
        if len(at) > 1 and np.ptp(steps := np.diff(at)) == 0:  # the usual case, and much quicker
            return cls(at, values, np.full(len(at), np.clip(abs(steps[0]), FINEST_S, COARSEST_S)))
        distinct, index = np.unique(at, return_inverse=True)
        between = pl.Series(np.diff(distinct, append=np.nan), nan_to_null=True)
        usual = between.rolling_quantile(0.5, "lower", 31, min_samples=1, center=True).fill_null(0)
        return cls(at, values, usual.clip(FINEST_S, COARSEST_S).to_numpy()[index])

    @property
    def joined(self) -> Array:
        """Whether each sample is followed by the next with none missing."""
        return np.append(np.diff(self.at) <= LATE * self.interval_s[:-1], False)

    @property
    def until(self) -> Array:
        return np.where(self.joined, np.roll(self.at, -1), self.at + self.interval_s)

    def standing(self, at: Array) -> Array:
        """The last value logged, while it stands."""
        last = np.searchsorted(self.at, at, "right") - 1
        return np.where((last >= 0) & (at < self.until[last]), self.values[last], np.nan)

    def reading(self, at: Array, slack_s: float) -> Array:
        """A sample within `slack_s`, or the line between two that are joined."""
        last = np.searchsorted(self.at, at + slack_s, "right") - 1
        stands = (at - self.at[last] <= slack_s) | (self.interval_s[last] == UNTIL_NEXT)
        between = np.where(self.joined[last], np.interp(at, self.at, self.values), np.nan)
        return np.where(last < 0, np.nan, np.where(stands, self.values[last], between))

    def integral(self, weights: Array, start: Array, end: Array) -> Array:
        """Seconds from each start to its end, weighted by the sample that stood."""
        until = np.minimum(self.until, max(end[-1], self.at[-1]))
        after = np.cumsum(weights * (until - self.at))
        times = np.column_stack([self.at, until]).ravel()
        totals = np.column_stack([np.append(0, after[:-1]), after]).ravel()
        return np.interp(end, times, totals) - np.interp(start, times, totals)

    def ended_at(self, silences: Array) -> "Series":
        """A value logged on change may have changed unseen while the logger was silent."""
        last = np.searchsorted(self.at, silences, "right") - 1
        ends = silences[(last >= 0) & (self.interval_s[last] == UNTIL_NEXT)]
        if not len(ends):
            return self
        return merge([self, Series(ends, ends * np.nan, np.full(len(ends), UNTIL_NEXT))])[0]


def merge(parts: Sequence[Series]) -> tuple[Series, Array]:
    """In order, with each moment once; and the moments whose values disagree, which become unknown."""
    at = np.concatenate([part.at for part in parts])
    order = np.argsort(at, kind="stable")
    at = at[order]
    values = np.concatenate([part.values for part in parts])[order]
    interval_s = np.concatenate([part.interval_s for part in parts])[order]
    first = np.flatnonzero(np.diff(at, prepend=-np.inf))
    if len(first) == len(at):
        return Series(at, values, interval_s), at[:0]
    low, high = np.fmin.reduceat(values, first), np.fmax.reduceat(values, first)
    disputed = high - low > 1e-4 * (1 + abs(high))  # more than another export's rounding
    return Series(at[first], np.where(disputed, np.nan, low), interval_s[first]), at[first][disputed]
