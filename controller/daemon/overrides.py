"""The operator's orders as the running daemon keeps them. They run out by elapsed time."""

import contextlib
import os
from datetime import datetime

from controller.daemon.logs import Note
from controller.decide.conditions import AlarmCondition
from controller.errors import Refused
from controller.journal import state_file
from controller.site import Site
from controller.state.orders import Order, Orders


class Overrides:
    def __init__(self, site: Site, note: Note) -> None:
        self.files, self._site, self._note = Orders(site), site, note
        self._tops = {name: unit.level_count - 1 for name, unit in site.actuators.items()}
        self._tops |= {bank: sum(self._tops[unit] for unit in units) for bank, units in site.banks.items()}
        self._read: dict[tuple[str, str], Order] | None = None
        self._orders: dict[tuple[str, str], Order] = {}
        self._until_s: dict[tuple[str, str], float] = {}
        self.holds: dict[str, int] = {}
        self.lockouts: dict[str, str] = {}  # with the reason
        self.conditions: dict[str, AlarmCondition] = {}

    def hold_left_s(self, at_s: float) -> float | None:
        return max((self._until_s["hold", name] - at_s for name in self.holds), default=None)

    def update(self, now: datetime, at_s: float) -> Order | None:
        """It returns a `resume`. Its file goes first, so that it cannot let go of a later latch too."""
        try:
            if (read := self.files.read()) != self._read:
                self._read = read
                self._take(read | self._restored(read), now, at_s)
        except Refused as refusal:  # any unit might be locked out
            self._read, self.lockouts = None, dict.fromkeys(self._site.actuators, str(refusal))
            self.conditions = {"orders": AlarmCondition("critical", f"Lockouts cannot be read: {refusal}.")}
            return None
        if resume := self._orders.get(("resume", "")):
            self._withdraw("resume")
        for key in [key for key, until_s in self._until_s.items() if until_s <= at_s]:
            self._withdraw(*key)
        return resume

    def _restored(self, read: dict[tuple[str, str], Order]) -> dict[tuple[str, str], Order]:
        """Lockouts that went together with the state file were lost, not lifted."""
        gone = {key: order for key, order in self._orders.items() if key[0] == "lockout" and key not in read}
        if not gone or os.path.lexists(state_file(self._site, "state.json")):
            return {}
        for (_, name), order in gone.items():
            self.files.put("lockout", name, order)
        return gone

    def _withdraw(self, kind: str, name: str = "") -> None:
        with contextlib.suppress(Refused):  # on a read-only disk it stays
            self.files.withdraw(kind, name)
            self._read = None
        self._end((kind, name))
        self._sum_up()

    def _take(self, orders: dict[tuple[str, str], Order], now: datetime, at_s: float) -> None:
        for key in self._orders.keys() - orders.keys():
            self._end(key)
        for key, order in orders.items():
            kind, name = key
            if self._orders.get(key) != order:
                self._orders[key] = order
                if kind != "lockout":
                    self._until_s[key] = at_s + order.left_s(now)
                what = f"{kind} {name}={order.level}" if kind == "hold" else f"{kind} {name}".strip()
                self._note(kind, f"{order.by} ordered: {what}" + f" ({order.reason})" * bool(order.reason))
        self._sum_up()

    def _end(self, key: tuple[str, str]) -> None:
        del self._orders[key]
        self._until_s.pop(key, None)
        if key[1]:
            self._note(f"{key[0]} ended", f"The {key[0]} of {key[1]} has ended.")

    def _sum_up(self) -> None:
        self.holds, self.lockouts, self.conditions = {}, {}, {}
        for (kind, name), order in self._orders.items():
            if kind == "hold" and 0 <= order.level <= self._tops.get(name, -1):
                self.holds[name] = order.level
            elif kind == "lockout":
                self.lockouts[name] = order.reason
                self.conditions[f"lockout:{name}"] = AlarmCondition(
                    "warning", f"{name} is locked out: {order.reason}"
                )
            elif kind == "alarm-test":
                self.conditions["test"] = AlarmCondition("critical", f"{order.by} is testing the alarms.")
        # The unit may only have been renamed, with someone's hands still in it.
        for name in self.lockouts.keys() - self._site.actuators.keys():
            cause = f"{name} is locked out, but the site file no longer has it, so nothing is written."
            self.conditions[f"lockout:{name}"] = AlarmCondition("critical", cause)
            self.lockouts = dict.fromkeys(self._site.actuators, "a lockout names a unit that has gone")
