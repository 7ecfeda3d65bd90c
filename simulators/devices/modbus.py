"""A Modbus server on a socket or a pty.

pymodbus frames and decodes every message. The port is held here, because its own servers cannot delay one
unit, answer on the wrong connection or lose a serial line.
"""

import asyncio
import logging
import os
import time
import tty
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import cast

from pymodbus.exceptions import ModbusIOException
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import ModbusPdu, PDUexception

from controller.schema.endpoints import Endpoint
from controller.schema.protocols.modbus.keys import FUNCTIONS
from simulators.devices.plant_room import Frame, PlantRoom

TABLE_OF = {function: table for table, functions in FUNCTIONS.items() for function in functions}
WRITE_FUNCTIONS = (5, 6, 15, 16, 21, 22, 23)
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, NO_SUCH_UNIT = 1, 2, 11
LONGEST_FRAME = 264
LINGER_S = 0.02

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs each bad byte


class Server:
    def __init__(self, endpoint: Endpoint, devices: dict[int, str], inside: PlantRoom) -> None:
        self.endpoint, self.devices, self.inside = endpoint, devices, inside
        self.framer = (FramerSocket if endpoint.scheme == "tcp" else FramerRTU)(True, None)
        self.connections: list[Connection] = []
        self.replied_at = 0.0

    @asynccontextmanager
    async def on_socket(self) -> AsyncIterator[None]:
        at, loop = self.endpoint, asyncio.get_running_loop()
        with closing(await loop.create_server(lambda: Connection(self), at.host, at.port)):
            yield
        for connection in self.connections[:]:
            connection.hang_up()

    @asynccontextmanager
    async def on_pty(self) -> AsyncIterator[None]:
        link, loop = Path(self.endpoint.host), asyncio.get_running_loop()
        if link.is_symlink() and link.readlink().is_relative_to("/dev/pts"):
            link.unlink()  # left by a simulator that was killed
        master, slave = os.openpty()  # while the slave stays open, clients may come and go
        tty.setraw(slave)
        os.set_blocking(master, False)
        line = Connection(self)
        line.send = lambda frame: _write(master, frame)
        link.symlink_to(os.ttyname(slave))
        loop.add_reader(master, lambda: line.data_received(os.read(master, 1024)))
        yield
        line.send = lambda frame: None
        link.unlink(missing_ok=True)
        loop.remove_reader(master)
        os.close(master)
        os.close(slave)


class Connection(asyncio.Protocol):
    def __init__(self, server: Server) -> None:
        self._server, self._inside, self._faults = server, server.inside, server.inside.faults
        self._waiting, self._since = b"", time.monotonic()
        self._transport: asyncio.Transport | None = None
        self.send: Callable[[bytes], None] = self._send

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, server = cast(asyncio.Transport, transport), self._server
        if server.connections and self._faults.strike("one-connection", server.devices.values()):
            self.hang_up()
        else:
            server.connections.append(self)

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        with suppress(ValueError):
            self._server.connections.remove(self)

    def hang_up(self) -> None:
        if self._transport:
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._server.endpoint.scheme != "tcp" and self._faults.on("echo", self._server.devices.values()):
            self.send(data)
        data, used = self._waiting + data, 1
        while data and used:
            try:
                used, request = self._server.framer.handleFrame(data, 0, 0)
            except ModbusIOException:
                used, request = len(data), None
            data = data[used:]
            if request:
                self._answer(request)
        self._waiting = data[-LONGEST_FRAME:]

    def _send(self, frame: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(frame)

    def _answer(self, request: ModbusPdu) -> None:
        server, function = self._server, request.function_code
        device = server.devices.get(request.dev_id, "")
        values: Sequence[int] = ()
        if function in (5, 6, 15, 16):
            values = [*map(int, request.bits if TABLE_OF[function] == "coil" else request.registers)]
        table = TABLE_OF.get(function, "")
        place = (table, request.address, request.count) if table else ("", 0, 0)
        points = self._inside.wiring.names_in(device, *place) if device and table else frozenset()
        frame = Frame(self._inside.clock(), device, function, *place, tuple(values), points)
        self._inside.record(frame, function in WRITE_FUNCTIONS)
        if not device:
            if server.endpoint.scheme == "tcp":
                self.send(server.framer.buildFrame(_declined(request, NO_SUCH_UNIT)))
        elif self._faults:
            self._answer_badly(request, frame)
        else:
            self.send(server.framer.buildFrame(self._reply(request, frame)))

    def _reply(self, request: ModbusPdu, frame: Frame) -> ModbusPdu:
        if frame.function not in TABLE_OF:
            return request if request.isError() else _declined(request, ILLEGAL_FUNCTION)
        if (words := self._inside.carry_out(frame)) is None:
            return _declined(request, ILLEGAL_ADDRESS)
        request.is_request, request.registers, request.bits = False, words, cast(list[bool], words)
        return request

    def _answer_badly(self, request: ModbusPdu, frame: Frame) -> None:
        server, faults, now = self._server, self._faults, time.monotonic()
        line, targets = server.devices.values(), {frame.device, *frame.points}
        for kind, since in (("warm-up", self._since), ("gap", server.replied_at)):
            if (fault := faults.on(kind, line)) and now - since < fault.value:
                return
        if faults.strike("silent", targets):
            return
        only = faults.on("only-function", targets) if frame.values else None
        if fault := faults.strike("exception", targets):
            reply = _declined(request, fault.value)
        elif only and frame.function != only.value:
            reply = _declined(request, ILLEGAL_FUNCTION)
        else:
            reply = self._reply(request, frame)
        if frame.values and faults.strike("unanswered", targets):
            return
        if faults.strike("zero-id", line):
            reply.transaction_id = 0
        if faults.strike("swapped-id", line):
            reply.transaction_id = int.from_bytes(reply.transaction_id.to_bytes(2), "little")
        message, before = reply.to_bytes(), b""
        if frame.function in (3, 4) and not reply.isError() and faults.strike("short", targets):
            message = message[:2] + bytes([message[2] - 2]) + message[3:-2]
        if faults.strike("chatter", line):
            overheard = (bytes([request.dev_id, 3, 0, 99, 0, 1]), bytes([request.dev_id, 3, 2, 3, 9]))
            before = b"".join(server.framer.intern_encode(each, 0xFFFF) for each in overheard)
        sent = before + server.framer.intern_encode(message, reply.transaction_id)
        if faults.strike("stray", line):
            sent = b"\xff" + sent + b"\xfe"
        if self._transport and faults.strike("hangs-up", line):
            self._transport.pause_reading()
            asyncio.get_running_loop().call_later(LINGER_S, self.hang_up)
        to = server.connections[-1] if server.connections and faults.strike("crossed", line) else self
        server.replied_at = now
        if late := faults.strike("late", targets):
            asyncio.get_running_loop().call_later(late.value, lambda: to.send(sent))
        else:
            to.send(sent)


def _declined(request: ModbusPdu, code: int) -> ModbusPdu:
    return PDUexception(request.dev_id, request.function_code, code, transaction_id=request.transaction_id)


def _write(descriptor: int, frame: bytes) -> None:
    with suppress(BlockingIOError):  # nobody is reading the line
        os.write(descriptor, frame)
