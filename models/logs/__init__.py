"""Importing trend logs, journals and weather files.

A file becomes a `sheet` of text. Its `columns` are matched to the site's points, and read as `stamps` and
`cells`, which become `quantities`: a `trend` has a `series` for each. Several files are `gather`ed, then
laid out in runs for a `log`, or minute by minute for `weather`. A journal also says what was `expected`.
"""

from models.logs.log import Log, Run, read_log
from models.logs.weather import read_weather

__all__ = ["Log", "Run", "read_log", "read_weather"]
