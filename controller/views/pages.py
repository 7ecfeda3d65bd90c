"""Filling in the templates. Whatever a user wrote is escaped."""

import math
from datetime import datetime
from pathlib import Path

import jinja2
from jinja2.runtime import Context

from controller.site import Site
from controller.views.names import label, quantity_title

TEMPLATES = Path(__file__).parent / "templates"
UNKNOWN = "–"


def number(value: float | None, decimals: int = 1) -> str:
    if value is None or math.isnan(value):
        return UNKNOWN
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    """A share that is nearly none, or nearly all, never reads as none or all."""
    if math.isnan(share):
        return UNKNOWN
    near = min(share, 1 - share)
    if near < 1e-9:
        return f"{100 * share:.0f}\N{NO-BREAK SPACE}%"
    return f"{min(max(100 * share, 0.01), 99.99):.{2 if near < 0.01 else 1}f}\N{NO-BREAK SPACE}%"


def span(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    units = (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 1.5), ("s", 1, -math.inf))
    name, length = next((name, length) for name, length, least in units if seconds >= least * length)
    return f"{seconds / length:z.0f}\N{NO-BREAK SPACE}{name}"


@jinja2.pass_context
def when(context: Context, moment: datetime | float, spelling: str = "%-d %b %Y, %H:%M") -> str:
    at = moment.timestamp() if isinstance(moment, datetime) else moment
    return datetime.fromtimestamp(at, context["site"].site.timezone).strftime(spelling)


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {each.__name__: each for each in (number, percent, span, when, label, quantity_title)}


def render(template: str, site: Site, **values: object) -> str:
    return _templates.get_template(template).render(site=site, **values)
