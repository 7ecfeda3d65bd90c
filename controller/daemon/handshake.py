"""The signals to the PLC: `remote` takes the equipment, the heartbeat keeps it, and the alarm output."""

from controller.daemon.gate import Gate
from controller.schema.points import Output
from controller.site import Site

HIGHEST_BEAT = 32767  # fits a register, signed or not


class Handshake:
    def __init__(self, site: Site, gate: Gate) -> None:
        self._handover, self._alarm_output, self._gate = site.handover, site.alarms.output, gate
        self._beats, self._in_slots = 0, True  # an earlier run may have left them filled
        self._signalled: bool | None = None
        self.troubles: dict[str, str] = {}  # by alarm key

    def take(self, remote: bool | None) -> bool:
        """`remote` is what that point was last seen to be."""
        self.beat()  # first, or the PLC would see a stale heartbeat and take the equipment straight back
        return "heartbeat" not in self.troubles and self._set_remote(remote, True)

    def beat(self) -> None:
        if point := self._handover.heartbeat:
            self._beats, self._in_slots = self._beats % (HIGHEST_BEAT - 1) + 1, True
            value = self._beats % 2 if point.protocol.is_binary(point) else self._beats
            self._send("heartbeat", point, value, "The heartbeat fails")

    def hand_back(self, remote: bool | None) -> None:
        self.troubles.pop("heartbeat", None)
        if self._set_remote(remote, False) and self._in_slots:
            self._in_slots = False
            for point in (self._handover.remote, self._handover.heartbeat):
                if point and point.relinquishes:
                    self._gate.relinquish(point)

    def signal_alarm(self, well: bool, found: bool | None) -> None:
        if found is well:
            self.troubles.pop("alarm-output", None)
        elif self._alarm_output and (found is not None or self._signalled is not well):
            sent = self._send("alarm-output", self._alarm_output, well, "The alarm output fails")
            self._signalled = well if sent else None

    def _set_remote(self, found: bool | None, wanted: bool) -> bool:
        if self._handover.remote is None or found is wanted:
            self.troubles.pop("remote", None)
            return True
        failure = f"`remote` cannot be {'set' if wanted else 'cleared'}"
        return self._send("remote", self._handover.remote, wanted, failure)

    def _send(self, key: str, point: Output, value: float, failure: str) -> bool:
        written = self._gate.signal(point, value, read_back=key != "heartbeat")
        self.troubles.pop(key, None)
        if written.outcome != "confirmed":
            self.troubles[key] = f"{failure}: {written.detail}."
        return key not in self.troubles
