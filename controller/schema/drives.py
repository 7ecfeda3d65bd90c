"""What the control words of variable-speed drives must hold, by their makers' manuals."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from controller.schema.values import Faults

DriveProfile = Literal["abb-drives", "abb-drives-limited", "danfoss-fc"]


class ControlWord(NamedTuple):
    run: int  # the motor turns only with all of these bits set
    stop: int
    start: tuple[int, ...] = ()


CONTROL_WORDS: dict[DriveProfile, ControlWord] = {
    "abb-drives": ControlWord(0x47F, 0x476, (0x476, 0x477)),
    "abb-drives-limited": ControlWord(0x6F, 0x06, (0x06, 0x07)),
    "danfoss-fc": ControlWord(0x47C, 0x43C),
}
DATA_VALID = 0x400  # a Danfoss drive ignores a word without it


def word_faults(profile: DriveProfile, values: Sequence[float], start: Sequence[float]) -> Faults:
    usual = CONTROL_WORDS[profile]
    for level, word in enumerate(map(int, values)):
        lacking = [str(bit) for bit in range(16) if (usual.run & ~word) >> bit & 1]
        if level and lacking:
            cause = f"{word:#x} lacks bit {' and '.join(lacking)}, so the drive would not turn"
            yield "values", f"{cause}; {usual.run:#x} runs it"
        if not level and not (lacking and (word & DATA_VALID or profile != "danfoss-fc")):
            yield "values", f"{word:#x} would not stop the drive; {usual.stop:#x} does"
    if usual.start and not any(int(word) & 7 == 6 for word in start):
        words = ", ".join(f"{word:#x}" for word in usual.start)
        yield "start", f"after a power cut the drive starts only through [{words}]"
