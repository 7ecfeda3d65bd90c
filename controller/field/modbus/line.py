"""One Modbus line: one connection and one request in flight, shared by every unit behind it.

The only module of the daemon that knows pymodbus. It uses pymodbus's frames and requests but holds the
port itself, because pymodbus's clients hide why a connection failed and take a late reply for the next.
"""

import os
import select
import socket
import struct
import termios
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import serial
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu.pdu import DefinePDU

from controller.field.driver import Declined, Fault, Unreachable
from controller.schema.points import Device
from controller.schema.protocols.modbus.keys import FUNCTIONS

EXCEPTIONS = {
    1: "it does not support that function",
    2: "it has no such address",
    3: "it does not accept that value or length",
    4: "it has an internal fault",
    5: "it is still working on an earlier request",
    6: "it is busy",
    10: "the gateway has no path to that unit",
    11: "the unit behind the gateway does not answer",
}
LOCKED_OUT = "if it takes one connection only, another master may be holding it"
RETRY_AFTER_S = 0.05
EXCEPTION = 0x80  # in a reply's function code
BUSY, BUSY_PAUSES_S = 6, (0.0, 0.05, 0.2)
MOST_STRAY = 2  # bytes on either side of a reply. They are too few to be a frame


class Dropped(Fault):
    """The connection was lost with a request in flight."""


class ExceptionReply(Declined):
    """The unit answered with an exception."""

    def __init__(self, code: int, took_s: float) -> None:
        super().__init__(f"{EXCEPTIONS.get(code, 'it refuses')} (exception {code})")
        self.code, self.took_s, self.may_pass = code, took_s, code in (5, BUSY, 10, 11)


class Line:
    def __init__(self, devices: Sequence[Device], writable: bool = False) -> None:
        """`devices` share an endpoint, and the slowest of them sets its pace."""
        self.endpoint = endpoint = devices[0].endpoint
        self._writable, self._rtu = writable, endpoint.scheme != "tcp"
        self._framer = (FramerRTU if self._rtu else FramerSocket)(False, None)
        frame_gap_s = max(3.5 * 11 / endpoint.baud, 0.00175) if endpoint.scheme == "rtu" else 0.0
        self._gap_s = max(frame_gap_s, *(device.request_gap for device in devices))
        self._connect_delay_s = max(device.connect_delay for device in devices)
        self._port: socket.socket | serial.Serial | None = None
        self._transaction = 0
        self._owing: set[int] = set()  # units whose reply to an earlier request may still come
        self._quiet_until = self._sent_at = 0.0
        self._stays_open = self._echoes = False  # as the last exchange showed

    def read(self, device: Device, table: str, address: int, count: int) -> Sequence[int]:
        """Exactly `count` words or bits, or a `Fault`."""
        request, bits = read_request(device.id, table, address, count), table in ("coil", "discrete")
        size = 3 + ((count + 7) // 8 if bits else 2 * count)
        try:
            reply = self._ask(request, size, device.timeout)
        except Dropped:  # a one-connection device may not yet have noticed that its last master left
            reply = self._ask(request, size, device.timeout)
        if reply[2] != size - 3:
            raise Fault("the reply has the wrong length")
        if bits:
            return [reply[3 + place // 8] >> place % 8 & 1 for place in range(count)]
        return struct.unpack_from(f">{count}H", reply, 3)

    def write(self, device: Device, function: int, address: int, words: Sequence[int]) -> None:
        """Never repeated, unless the unit says that it is busy."""
        if not self._writable:
            raise PermissionError("this connection was opened for reading only")
        data = {"bits": [*map(bool, words)]} if function in FUNCTIONS["coil"] else {"registers": [*words]}
        request = _request(function, device.id, address=address, **data)
        if not self._stays_open and self.endpoint.scheme != "rtu":
            self.close()  # a device that hangs up after each reply would lose it
        if int.from_bytes(self._ask(request, 6, device.timeout)[2:4]) != address:
            raise Fault("the reply names another address")

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()

    def _ask(self, request: bytes, size: int, timeout_s: float) -> bytes:
        """A request and its reply are unit, function and data. `size` is that of a good reply."""
        took_s = 0.0
        for pause_s in BUSY_PAUSES_S:  # a unit that says it is busy has done nothing
            if pause_s:
                time.sleep(pause_s)
            if not (reply := self._exchange(request, size, timeout_s))[1] & EXCEPTION:
                return reply
            took_s += pause_s + time.monotonic() - self._sent_at
            if reply[2] != BUSY or took_s > timeout_s:
                break
        raise ExceptionReply(reply[2], took_s)

    def _exchange(self, request: bytes, size: int, timeout_s: float) -> bytes:
        self._transaction = self._transaction % 0xFFFF + 0x101  # its bytes are alike: some devices swap them
        descriptor, reused = self._ready(timeout_s)
        self._sent_at = time.monotonic()
        try:
            os.write(descriptor, frame := self._framer.intern_encode(request, self._transaction))
            reply = self._receive(descriptor, request, frame, size, timeout_s)
        except OSError as error:
            self._hang_up(RETRY_AFTER_S * (self._stays_open or not reused))
            self._stays_open = False
            if self.endpoint.scheme == "rtu":
                raise Dropped(f"{self.endpoint} is gone: {error.strerror}") from None
            raise Dropped(f"{self.endpoint} closed the connection; {LOCKED_OUT}") from None
        except Fault:
            self._owing.add(request[0])
            self._hang_up(timeout_s)  # the real reply may be on its way, and must not meet another request
            raise
        self._stays_open |= reused
        self._quiet_until = time.monotonic() + self._gap_s
        return reply

    def _receive(self, descriptor: int, request: bytes, sent: bytes, size: int, timeout_s: float) -> bytes:
        """But for stray bytes, it must come alone: after another master's request, it may be to that."""
        unit, deadline, data = request[0], self._sent_at + timeout_s, b""
        if self.endpoint.scheme == "rtu":
            deadline += (size + len(sent) + 10) * 11 / self.endpoint.baud
        # The reply to a single write is the same as its echo, so there only earlier requests can tell.
        echo = sent if self._rtu and (self._echoes or request[1] not in (5, 6)) else b""
        reply, waiting, echoed = b"", True, False
        while waiting:
            more = _take(descriptor) if _readable(descriptor, deadline - time.monotonic()) else b""
            data += more
            if self._rtu:
                data = data.lstrip(b"\0")  # an RS-485 driver can make a zero as it switches on
            if echo and 0 <= (at := data.find(echo)) <= MOST_STRAY:
                data, echo, echoed = data[at + len(echo) :], b"", True
            reply, waiting = self._reply_in(data, request, size)
            if echo and more and not reply:
                waiting |= any(echo.startswith(data[at:]) for at in range(min(len(data), MOST_STRAY + 1)))
            if waiting and not more:
                what = "only part of a reply" if data else "no reply"
                raise Fault(f"{what} from unit {unit} at {self.endpoint} in {timeout_s:g} s")
        # If nothing in the frame says which request it answers, a late one is followed by the real one.
        doubtful = (
            reply and unit in self._owing and (self._rtu or self._framer.intern_encode(reply, 0) in data)
        )
        self._owing.discard(unit)
        if not reply or (doubtful and _follows(descriptor, timeout_s)):
            cause = "noise, wrong serial settings, " * self._rtu + "a late reply or a second master"
            raise Fault(f"what came from {self.endpoint} is not the reply that was asked for ({cause})")
        self._echoes = echoed
        return reply

    def _reply_in(self, data: bytes, request: bytes, size: int) -> tuple[bytes, bool]:
        """The reply, if that is what the bytes hold, and whether more bytes might yet make one."""
        (head, tail), waiting, framed = (0, 2) if self._rtu else (6, 0), False, self._framer.intern_encode
        for start in range(MOST_STRAY + 1):
            if len(data) < (at := start + head) + 2:
                return b"", True
            if data[at] == request[0] and data[at + 1] & ~EXCEPTION == request[1]:
                end = at + (3 if data[at + 1] & EXCEPTION else size)
                reply, frame = data[at:end], data[start : end + tail]
                waiting |= len(data) < end + tail
                whole = 0 <= len(data) - end - tail <= MOST_STRAY
                if whole and (frame == framed(reply, self._transaction) or frame == framed(reply, 0)):
                    return reply, False
        return b"", waiting

    def _ready(self, timeout_s: float) -> tuple[int, bool]:
        """An open port with nothing waiting to be read, and whether it has been used before."""
        if (wait_s := self._quiet_until - time.monotonic()) > 0:
            time.sleep(wait_s)
        if self._port is not None and _readable(self._port.fileno(), 0):
            self._stays_open = False
            self.close()  # the other end hung up, or sent something that nobody asked for
        if self._port is not None:
            return self._port.fileno(), True
        try:
            self._port = self._open(timeout_s)
        except Unreachable:
            self._hang_up(RETRY_AFTER_S)
            raise
        time.sleep(self._connect_delay_s)
        return self._port.fileno(), False

    def _open(self, timeout_s: float) -> socket.socket | serial.Serial:
        at = self.endpoint
        try:
            if at.scheme == "rtu":  # opening it discards what was waiting
                return serial.Serial(at.host, at.baud, parity=at.parity, stopbits=at.stopbits, exclusive=True)
            connection = socket.create_connection((at.host, at.port), timeout_s)
        except (ConnectionRefusedError, ConnectionResetError):
            raise Unreachable(f"{at} refuses the connection; {LOCKED_OUT}") from None
        except (OSError, ValueError, termios.error) as error:
            raise Unreachable(f"{at} cannot be reached: {getattr(error, 'strerror', 0) or error}") from None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _hang_up(self, quiet_s: float) -> None:
        self.close()
        self._quiet_until = time.monotonic() + max(quiet_s, self._gap_s)


@lru_cache(maxsize=4096)
def read_request(unit: int, table: str, address: int, count: int) -> bytes:
    return _request(FUNCTIONS[table][0], unit, address=address, count=count)


def _request(function: int, unit: int, **fields: Any) -> bytes:
    return DefinePDU.pdu_table[function](True, unit, **fields).to_bytes()


def _readable(descriptor: int, within_s: float) -> bool:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(max(0.0, within_s) * 1000))


def _follows(descriptor: int, within_s: float) -> bool:
    """Whether more than stray bytes arrive."""
    deadline, count = time.monotonic() + within_s, 0
    with suppress(ConnectionError):
        while count <= MOST_STRAY and _readable(descriptor, deadline - time.monotonic()):
            count += len(_take(descriptor))
    return count > MOST_STRAY


def _take(descriptor: int) -> bytes:
    if data := os.read(descriptor, 1024):
        return data
    raise ConnectionResetError(0, "it was unplugged")
