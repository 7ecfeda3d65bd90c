"""From a site's log to a plant that behaves like its room, and to what a policy would save there.

A log becomes a `history`, minute by minute. The plant is made to `follow` it, and `identify` finds the
`unknowns` that make it follow best. Its `forecasts` are judged on the end of the log, and `coverage` says
what the log never saw. `saving` replays the logged days under a policy, for the `verdict` on one that was
given `practice` in the fitted room, or for the `shadow` estimate.
"""
