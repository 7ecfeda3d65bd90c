"""Whose turn it is in a trial. It follows from the time and the seed alone, so a restart changes nothing."""

import hashlib
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from controller.site import Site

ORIGIN = datetime.fromisoformat(
    "2000-01-03"
)  # a Monday on the local clock, so blocks of days begin at midnight


class Turn(NamedTuple):
    who: Literal["daemon", "legacy"]
    until: datetime  # the end of this block; the next may fall to the same side


def turn(site: Site, at: datetime) -> Turn:
    """Blocks come in pairs, one for each side, and a coin decides who goes first."""
    zone, length = site.site.timezone, timedelta(seconds=site.trial.block)
    block = (at.astimezone(zone).replace(tzinfo=None) - ORIGIN) // length
    coin = hashlib.sha256(f"{site.trial.seed} {block // 2}".encode()).digest()[0]
    end = (ORIGIN + (block + 1) * length).replace(tzinfo=zone)
    return Turn("daemon" if (coin + block) % 2 else "legacy", end)
