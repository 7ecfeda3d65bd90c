"""The one kind of failure that is the user's to mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refused(ValueError):
    """Bad input or an unsafe request. The message says what is wrong, where, and what to do."""


@contextmanager
def refusing(where: str, failure: type[Exception] = OSError, cure: str = "") -> Iterator[None]:
    """Turn that kind of failure into `Refused`, with its cause between these two."""
    try:
        yield
    except failure as error:
        raise Refused(f"{where}: {getattr(error, 'strerror', error)}{cure and '; '}{cure}") from None
