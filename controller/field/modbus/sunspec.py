"""Finding SunSpec models: after the marker "SunS" each has an ID and a length, and then its registers."""

from collections.abc import Callable, Sequence

from controller.field.driver import Declined

MARKER, BASES, END = [0x5375, 0x6E53], (40000, 0, 50000), 0xFFFF
MOST_MODELS = 256

Models = dict[int, list[range]]  # the addresses of each, from its ID register on


def walk(read: Callable[[int, int], Sequence[int]]) -> Models:
    """`read` takes an address and a count."""

    def pair(address: int) -> list[int]:
        try:
            return list(read(address, 2)) if address < 65535 else []
        except Declined as fault:
            if fault.may_pass:
                raise
            return []

    models: Models = {}
    at = next((base + 2 for base in BASES if pair(base) == MARKER), None)
    for _ in range(MOST_MODELS):
        if at is None or not (head := pair(at)) or head[0] in (0, END):  # not every device marks the end
            break
        models.setdefault(head[0], []).append(range(at, min(at + 2 + head[1], 65536)))
        at += 2 + head[1]
    return models


def locate(models: Models, model: int, occurrence: int, start: int, count: int) -> int:
    """The address on the wire of a place within a model."""
    if not models:
        raise Declined('it has no SunSpec marker "SunS" at 40000, 0 or 50000')
    if len(found := models.get(model, [])) < occurrence:
        has = ", ".join(str(each) for each, places in models.items() for _ in places)
        raise Declined(f"it has no {'further ' * bool(found)}SunSpec model {model}; it has {has}")
    if start + count > len(own := found[occurrence - 1]):
        raise Declined(f"its SunSpec model {model} ends at {len(own) - 1}")
    return own[start]
