"""One writer at a time. The kernel drops these locks when their process dies, however it dies."""

import fcntl
import os
import stat
import time
from contextlib import ExitStack, suppress

from controller.errors import Refused, refusing
from controller.journal.files import create, state_file
from controller.site import Site

ATTEMPTS = 10


def open_state_dir(site: Site) -> None:
    """Whoever can write there can give orders, so it is for its owner and root alone."""
    folder = site.site.state_dir
    with refusing(f"{folder}: the state directory cannot be made"):
        folder.mkdir(0o750, parents=True, exist_ok=True)
        open_to_all = folder.stat().st_mode & stat.S_IWOTH
    if open_to_all and site.site.mode != "shadow":
        raise Refused(f"{folder}: any user could give orders here; run `chmod o-w` on it, or move state_dir")


def claim_state(site: Site) -> ExitStack:
    """Keep the site's timers and journal to this process, until the stack is closed."""
    open_state_dir(site)
    path = state_file(site, "lock")
    with ExitStack() as held, refusing(str(path), cure="run as the owner of the state directory"):
        try:
            descriptor = create(path)
        except FileExistsError:
            descriptor = os.open(path, os.O_RDONLY)
        held.callback(os.close, descriptor)
        for _ in range(ATTEMPTS):  # `is_claimed` holds it for an instant
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _sweep(site)
                return held.pop_all()
            time.sleep(0.05)
    raise Refused(f"{site.site.name} is already running: another process holds {path}; stop that one first")


def _sweep(site: Site) -> None:
    """A process that is killed as it replaces a file leaves its draft. An operator's may be in use."""
    for draft in site.site.state_dir.glob(state_file(site, "*.draft").name):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - 60:
                draft.unlink()


def is_claimed(site: Site) -> bool:
    """Whether a daemon may be alive. If the lock cannot be looked at, it may."""
    try:
        with state_file(site, "lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False
