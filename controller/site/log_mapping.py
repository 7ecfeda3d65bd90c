"""The `[log]` table: how a trend log's columns map onto the site's points."""

from controller.site.values import Table


class LogMapping(Table):
    timezone: str | None = None
    encoding: str = "utf-8-sig"
