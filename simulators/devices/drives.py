"""A variable-speed drive's control and status words, as its maker's manual describes them."""

from controller.schema.drives import CONTROL_WORDS, DATA_VALID
from controller.schema.points import Point, Write
from simulators.devices.wiring import Wiring

OFF1, OFF2, OFF3, ENABLE = 1, 2, 4, 8  # ABB's control bits. A clear bit asks for that kind of stop
NO_COAST = 8  # Danfoss's


class Drive:
    def __init__(self, control: Write, wiring: Wiring) -> None:
        self._control, self._wiring = control, wiring
        self._abb = control.control_word != "danfoss-fc"
        self._run = CONTROL_WORDS[control.control_word or "abb-drives"].run
        self._status_at = control.addresses[0] + (3 if self._abb else 200)
        self._word = 0  # the last that it took
        self.inhibited = self._abb  # "switch-on inhibited", as after a power cut

    def turns(self) -> bool:
        word = self._wiring.words(self._control)[0]
        if self._abb:
            self.inhibited = ~word & (OFF2 | OFF3) != 0 or (self.inhibited and word & OFF1 != 0)
        if self._abb or word & DATA_VALID:
            self._word = word
        return not self.inhibited and self._word & self._run == self._run

    def is_status(self, point: Point) -> bool:
        on_drive = (point.device, point.table) == (self._control.device, "holding")
        return on_drive and point.address == self._status_at

    def show_status(self, running: bool) -> None:
        """ABB's "operation enabled", bit 2, is set at zero speed too."""
        word, ready = self._word, not self.inhibited
        if self._abb:
            on = ready and word & OFF1
            bits = {
                0: ready,
                1: on,
                2: on and word & ENABLE,
                4: word & OFF2,
                5: word & OFF3,
                6: not ready,
                8: running,
            }
        else:
            bits = {0: True, 1: True, 2: word & NO_COAST, 8: running, 11: running}
        table = self._wiring.tables[self._control.device]["holding"]
        others = table.get(self._status_at, 0) & ~sum(1 << bit for bit in bits)
        table[self._status_at] = others | sum(1 << bit for bit, on in bits.items() if on)
