"""The one kind of failure that is the user's to mend."""


class Refused(ValueError):
    """Bad input or an unsafe request. The message says what is wrong, where, and what to do."""
