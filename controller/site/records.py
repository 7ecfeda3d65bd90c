"""The tables that say what is recorded and where it is shown."""

from controller.site.values import Seconds, Table


class JournalSettings(Table):
    keep: Seconds | None = None


class Trial(Table):
    block: Seconds = 2 * 86400.0
    seed: int = 0


class Metrics(Table):
    port: int
    host: str = "127.0.0.1"


class Publish(Table):
    device: str
    topic: str
