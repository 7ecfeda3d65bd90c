"""Telling the PLC who is in charge: `remote` takes the equipment, and the heartbeat keeps it."""

from collections.abc import Callable

from controller.daemon.alarms import Recurrence
from controller.daemon.gate import Gate
from controller.field.poll import Poll
from controller.site import Site

HIGHEST_BEAT = 32767  # fits a register, signed or not


class Handover:
    def __init__(self, site: Site, gate: Gate, note: Callable[..., None]) -> None:
        self._remote, self._heartbeat = site.handover.remote, site.handover.heartbeat
        self._gate, self._note = gate, note
        self._beats = 0
        self.ours, self.losses = False, Recurrence()
        self.troubles: dict[str, str] = {}  # by point

    def observe(self, poll: Poll, at_s: float) -> None:
        if self.ours and poll.remote is False:
            self.losses.add(at_s)
            self.ours = False
            self._note("taken back", "`remote` was cleared from outside: the PLC has the equipment.")

    def take(self, poll: Poll) -> None:
        self.beat()  # first, or the PLC would see a stale heartbeat and take the equipment straight back
        if "heartbeat" not in self.troubles and self._set_remote(poll.remote, True):
            self.ours = True
            self._note("takeover", "Airwarden has taken the equipment.")

    def beat(self) -> None:
        if point := self._heartbeat:
            self._beats = self._beats % (HIGHEST_BEAT - 1) + 1
            value = self._beats % 2 if point.table == "coil" or point.bit is not None else self._beats
            written = self._gate.signal(point, value, read_back=False)
            self._judge(
                "heartbeat", written.outcome == "confirmed", f"The heartbeat fails: {written.detail}."
            )

    def hand_back(self, remote: bool | None, why: str) -> None:
        """`remote` is what that point was last seen to be."""
        self.troubles.pop("heartbeat", None)
        self._set_remote(remote, False)
        if self.ours:
            self.ours = False
            self._note("hand back", f"Airwarden has let go of the equipment: {why}")

    def _set_remote(self, found: bool | None, wanted: bool) -> bool:
        if self._remote is None or found is wanted:
            return self._judge("remote", True, "")
        written = self._gate.signal(self._remote, wanted)
        cause = f"`remote` cannot be {'set' if wanted else 'cleared'}: {written.detail}."
        return self._judge("remote", written.outcome == "confirmed", cause)

    def _judge(self, point: str, good: bool, cause: str) -> bool:
        if good:
            self.troubles.pop(point, None)
        else:
            self.troubles[point] = cause
        return good
