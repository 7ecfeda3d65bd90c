"""`airwarden dashboard`."""

from typing import Annotated

import typer

from controller.cli import SiteFile
from controller.errors import Refused


def dashboard(
    site_file: SiteFile,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 8750,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
) -> None:
    """Serve a live, read-only page of the site, to this machine only."""
    import contextlib
    import time
    import webbrowser

    from controller.site import load_site
    from controller.views.dashboard import Dashboard

    with Dashboard(load_site(site_file), port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"The dashboard is at {server.url} until Ctrl-C.", flush=True)
        if open_browser:
            webbrowser.open(server.url)
        while True:
            time.sleep(10)
            with contextlib.suppress(Refused):  # like the daemon, it keeps the last good site file
                server.site = load_site(site_file)
