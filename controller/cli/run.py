"""`airwarden run`"""

import os
import signal
from queue import SimpleQueue

from controller.cli import SiteFile


def run(site: SiteFile) -> None:
    """Run the daemon. In shadow mode, the default, it writes nothing.

    SIGTERM or Ctrl-C hands the equipment back. SIGHUP reloads the site file.
    """
    events: SimpleQueue[str] = SimpleQueue()
    # Before the slow imports, so that an early signal is acted on and does not kill.
    for number, event in {signal.SIGTERM: "stop", signal.SIGINT: "stop", signal.SIGHUP: "reload"}.items():
        signal.signal(number, lambda *_, event=event: events.put(event))
    os.umask(os.umask(0) | 0o027)

    from controller.daemon.logs import configure_logs
    from controller.daemon.service import Service

    configure_logs()
    Service(site, events).run()
