"""What commissioning can tell for itself: the signs of a wrong scale, or of swapped addresses."""

from collections.abc import Iterator
from itertools import pairwise

from controller.field.field import Field
from controller.field.poll import Poll
from controller.site import Site
from controller.views.names import label

FAR_K, FAR_RH = 10.0, 30.0  # so far outside its limits, a reading is more likely wrong than true
MISREAD = "check its `address` and `scale`."
FEEDBACK_SLACK = 0.25  # of the step between two levels
POWER_SLACK = 1.7  # either way, between a nameplate and the meter


def shown(site: Site, poll: Poll) -> Iterator[str]:
    for name in site.sensors:
        ends = sorted({min(good), max(good)}) if (good := poll.known(name)) else []
        value = " to ".join(f"{end:g}" for end in ends) + f" {label(name).unit}" if ends else "unknown"
        yield f"  {label(name).title}: {value}" + (
            f" ({poll.problems[name]})" if name in poll.problems else ""
        )
    for name, level in poll.levels.items():
        outputs = ", ".join("unreadable" if value is None else f"{value:g}" for value in poll.outputs[name])
        yield f"  {name}: level {'unknown' if level is None else level}, and its output holds {outputs}"


def unknown(site: Site, poll: Poll) -> list[str]:
    names = [name for name in poll.readings if not poll.known(name)]
    return names + [name for name in site.actuators if poll.levels[name] is None]


def odd_readings(site: Site, poll: Poll) -> Iterator[str]:
    for name in unknown(site, poll):
        yield f"{name} cannot be read: {poll.problems.get(name, '`airwarden probe` says why')}."
    yield from (
        f"The interlock {name} has tripped." for name in site.interlocks if poll.readings.get(name) is True
    )
    limits = site.limits
    bands = {
        "room_temperature": (limits.temperature, FAR_K),
        "room_humidity": (limits.humidity, FAR_RH),
        "module_temperatures": (
            limits.temperature and (limits.temperature[0], (limits.module_band or (0, 45))[1]),
            FAR_K,
        ),
    }
    for name, (band, far) in bands.items():
        odd = [v for v in poll.known(name) if band and not band[0] - far <= v <= band[1] + far]
        if odd:
            yield f"{name} reads {odd[0]:g} {label(name).unit}, far outside its limits: {MISREAD}"
    for name, unit in site.actuators.items():
        found = poll.outputs[name][0]
        if (
            unit.setpoints
            and found is not None
            and min(abs(found - each) for each in unit.setpoints) > 1.5 * FAR_K
        ):
            yield f"The setpoint of {name} reads {found:g}, far from its `setpoints`: {MISREAD}"


def odd_feedback(field: Field, name: str, level: int) -> str:
    feedback = field.site.actuators[name].feedback
    if not feedback or not feedback.polled or (found := field.read(feedback)) is None:
        return ""
    step = min(high - low for low, high in pairwise(sorted({*feedback.values})))
    if abs(found - feedback.values[level]) <= FEEDBACK_SLACK * step:
        return ""
    return f"Its feedback reads {found:g}, not {feedback.values[level]:g}: check `scale` and `values`."


def odd_power(site: Site, before: Poll, after: Poll) -> str:
    """A meter proves nothing if it has not been updated, or beside a unit that starts when it likes."""
    coils = [name for name, unit in site.actuators.items() if unit.coil == "chilled-water"]
    was_kw, is_kw = before.readings.get("hvac_power"), after.readings.get("hvac_power")
    if (
        was_kw is None
        or is_kw is None
        or is_kw == was_kw
        or any(unit.setpoints for unit in site.actuators.values())
        or any(before.levels[name] or after.levels[name] for name in coils)  # their load follows the weather
    ):
        return ""
    rated = [
        sum(unit.kw[poll.levels[name] or 0] for name, unit in site.actuators.items())
        for poll in (before, after)
    ]
    change_kw, rated_kw = is_kw - was_kw, rated[1] - rated[0]
    noise_kw = 0.03 * max(rated)
    if (
        abs(change_kw - rated_kw) <= noise_kw
        or not rated_kw
        or 1 / POWER_SLACK <= change_kw / rated_kw <= POWER_SLACK
    ):
        return ""
    return (
        f"The metered power changed by {change_kw:+.2f} kW, and `kw` says {rated_kw:+.2f}: "
        "check for swapped addresses, then `kw` and the meter's `scale`."
    )


def strays(poll: Poll, moved: str) -> str:
    """Other units that do not do what their outputs ask."""
    names = [n for n, seen in poll.levels.items() if n != moved and poll.commanded[n] not in (None, seen)]
    return f"{', '.join(names)} moved instead: check for swapped addresses." if names else ""
