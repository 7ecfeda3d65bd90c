"""How much of its effect each limit demands, from the reading and its trend."""

from typing import NamedTuple

import numpy as np

from controller.core import Array, Namespace, may
from controller.core.limits import LimitTable
from controller.core.reading_checks import Checked
from controller.core.remedies import FULL, HELP

FAST_S, SLOW_S = 30.0, 120.0  # two smoothings of a reading; the gap between them is its trend
LOOK_AHEAD_S = 120.0
JUMP_MARGINS = 6  # a reading that jumps this far is a glitch or a new value, and no trend
PATIENCE_S = 180.0  # a demand gets this long to show its effect
BLOCKED_PATIENCE_S = 600.0  # and this long if it could not be met, so that `min_off` winds nothing up
SHORT_RUN_S = 60.0  # a valve or a humidifier may come off a step this soon
DROOP = 0.25  # margins, from one of its stages to the next
RH_SHARE_K = 0.055  # %RH falls by this share for each kelvin of warming
GUARD, GUARD_FROM = 2.0, 0.4  # deadbands from the margin, once there is this much deadband
MOST_DEADBAND, DEADBAND_FADES_S = 2.0, 3 * 86400.0


class LimitState(NamedTuple):
    """Each field has an entry for each limit. An excess is positive outside the limit."""

    known: Array
    excess: Array
    fast: Array
    slow: Array
    demand: Array
    delivered: Array  # the highest demand that the running equipment meets
    steady_s: Array  # since `demand` last changed
    deadband: Array  # hysteresis added after breaches, in margins

    @property
    def trend(self) -> Array:
        """Change of the excess in a second."""
        return (self.fast - self.slow) / (SLOW_S - FAST_S)

    @property
    def outside(self) -> Array:
        return self.excess > 0


def first_limit_state(table: LimitTable) -> LimitState:
    zero, none = np.zeros(len(table.rows)), np.zeros(len(table.rows), int)
    return LimitState(zero > 0, zero, zero, zero, none, none, zero + BLOCKED_PATIENCE_S, zero)


def advance_limits(
    xp: Namespace,
    table: LimitTable,
    last: LimitState,
    checked: Checked,
    meets: Array,
    column: Array,
    dt: Array,
) -> LimitState:
    """`meets` is [row, column]: the highest demand that each column meets. `column` is the running one."""
    excess = table.excess(xp, checked.readings)
    known = excess == excess
    excess = xp.where(known, excess, 0.0)

    # A smoothing of this form lags a ramp by its own time constant, whatever the length of a tick.
    followed = known & last.known & (xp.abs(excess - last.excess) < JUMP_MARGINS * table.margin)
    fast = excess + (last.fast - excess) * (followed * (FAST_S / (FAST_S + dt)))
    slow = excess + (last.slow - excess) * (followed * (SLOW_S / (SLOW_S + dt)))
    change = (fast - slow) * ((FAST_S + LOOK_AHEAD_S) / (SLOW_S - FAST_S))
    demand, delivered, steady_s = last.demand, meets[:, column].astype(int), last.steady_s + dt
    if may(xp, demand @ table.humidity_ceiling):
        # A coil chills the air before it dries it. That rise of %RH passes, and more cooling adds to it.
        chilled = table.bound * RH_SHARE_K * xp.maximum(change @ table.room_floor, 0.0)
        change = change - xp.where(table.humidity_ceiling & (demand > 0) & (delivered >= HELP), chilled, 0.0)
    ahead = xp.maximum(excess, fast + change)
    if may(xp, checked.floor_drop_k):
        ahead = ahead - table.room_floor * checked.floor_drop_k

    deadband = last.deadband * (DEADBAND_FADES_S / (DEADBAND_FADES_S + dt))
    near = ahead >= -table.margin
    droop = 0.0
    if table.has_valves:
        # A valve answers within a minute, so the trend need only start it ahead of the limit itself. Each
        # further stage starts and stops a little further out, as in a proportional band, so it does not hunt.
        banded = table.modulates & (deadband < MOST_DEADBAND / 2)
        stages = delivered - 1, demand - HELP
        start, droop = (banded * DROOP * table.margin * xp.clip(stage, 0, 2) for stage in stages)
        near = xp.where(banded, (fast > 1e-3 + start - table.margin) | (ahead > 0), near)
    if may(xp, near @ near):
        waited = steady_s >= xp.where(delivered >= demand, PATIENCE_S, BLOCKED_PATIENCE_S)
        climb, past = near & ((demand == 0) | (waited & (change >= 0))), ahead > 0
        # The last step, such as reheat, is dear. It is kept for when the limit is about to be passed.
        demand = xp.maximum(demand, climb * xp.minimum(xp.maximum(demand, delivered) + 1, FULL - 1 + past))
        if may(xp, past @ past):  # there is no waiting: some help at once, and a step for each margin beyond
            demand = xp.maximum(
                demand, past * xp.minimum(xp.ceil(ahead / table.margin) + 1, FULL).astype(int)
            )
            deadband = xp.minimum(
                deadband + (past & followed & (fast > 0) & (last.fast <= 0)) * 0.5, MOST_DEADBAND
            )

    clear = ahead < droop - (table.margin * (1 + deadband * ~table.cycles_freely) + table.hysteresis)
    if may(xp, (demand + ~clear) @ known):
        # What stops cannot start again for a while, so equipment comes off one step at a time.
        step_down = (meets * (meets < xp.where(clear, demand, delivered)[:, None])).max(axis=1)
        settled = steady_s >= np.where(table.cycles_freely, SHORT_RUN_S, PATIENCE_S)
        demand = xp.where(clear & settled, step_down, xp.maximum(demand, step_down * ~clear))
        demand = demand * ~(clear & (near[table.opposite] | (last.known & ~followed)))
    if may(xp, deadband @ table.humidity > GUARD_FROM):
        # %RH swings with the temperature faster than any remedy works. So after a breach, nothing may push it
        # towards that limit from well inside.
        guarded = (deadband * table.humidity > GUARD_FROM) & (ahead > -table.margin * (1 + GUARD * deadband))
        demand = xp.maximum(demand, 1 * guarded)
    if table.airs_and_steams:
        # When the cooling stops, the air warms to the modules' temperature faster than steam can follow.
        # Outdoor air may not dry a cool room so far that it would then be too dry.
        warming_k = xp.fmin(table.ceiling_c, checked.readings.mean_module) - checked.readings.room_temperature
        warmed = excess + checked.readings.room_humidity * RH_SHARE_K * warming_k
        demand = xp.maximum(demand, 1 * (table.humidity_floor & (warmed > 0)))
    if may(xp, checked.prove_humidity):
        demand = xp.maximum(
            demand, HELP * (table.humidity_floor & checked.prove_humidity & (delivered >= HELP))
        )

    demand = xp.where(known, demand, table.blind_demand)
    return LimitState(
        known, excess, fast, slow, demand, delivered, steady_s * (demand == last.demand), deadband
    )
