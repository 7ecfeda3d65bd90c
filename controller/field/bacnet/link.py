"""Requests to the BACnet devices at one address, one at a time.

It holds the socket itself, because a bacpypes3 application waits for ever on a port that is taken. The socket
is connected to that one address, so it cannot broadcast, and hears nobody else.
"""

import secrets
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

from bacpypes3.apdu import ConfirmedRequestPDU
from bacpypes3.npdu import NPDU

from controller.field.bacnet import wire
from controller.field.bacnet.wire import Garbled, Reference, Result
from controller.field.driver import Declined, Fault, Unreachable
from controller.schema.points import Device

LONGEST_REPLY_CODE = 5  # 1,476 bytes

_local_ports = defaultdict[int, threading.Lock](threading.Lock)  # links take turns on a fixed one


class Aborted(Fault):
    """The device gave up on a request, perhaps after carrying it out."""


class Rejected(Declined):
    """The device does not understand a request."""


class Link:
    def __init__(self, devices: Sequence[Device], writable: bool) -> None:
        self._endpoint, self._writable = devices[0].endpoint, writable
        self._gap_s = max(device.request_gap for device in devices)
        self._socket: socket.socket | None = None
        self._invoke_id, self._quiet_until = secrets.randbelow(256), 0.0

    def read(self, device: Device, references: tuple[Reference, ...]) -> list[Result]:
        """One request."""
        service, data = wire.read_request(references)
        try:
            found = wire.results(service, self._ask(device, service, data, wire.COMPLEX_ACK))
            return [found[reference] for reference in references]
        except (Garbled, KeyError):
            raise Aborted(f"what came from {self._endpoint} is not the reply that was asked for") from None
        except Declined as error:
            if len(references) > 1:
                raise
            if isinstance(error, Rejected):
                raise Fault(f"device {device.id} rejects the request ({error})") from None
            return [str(error)]

    def write(self, device: Device, name: str, raw: float | None) -> None:
        """Sent once, at the device's `priority`. `None` relinquishes."""
        if not self._writable or device.priority is None:
            raise PermissionError("this connection was opened for reading only")
        try:
            self._ask(device, wire.WRITE, wire.write_request(name, raw, device.priority), wire.SIMPLE_ACK)
        except Garbled:
            raise Fault(f"what came from {self._endpoint} is not an acknowledgement") from None

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _ask(self, device: Device, service: int, data: bytes, wanted: int) -> bytes:
        if (wait_s := self._quiet_until - time.monotonic()) > 0:
            time.sleep(wait_s)
        self._invoke_id = (self._invoke_id + 1) % 256
        request = ConfirmedRequestPDU(service, self._invoke_id)
        request.apduSeg = request.apduMor = request.apduSA = False  # no segments: requests are sized to fit
        request.apduMaxSegs, request.apduMaxResp = 0, LONGEST_REPLY_CODE
        request.put_data(data)
        with _local_ports[device.local_port] if device.local_port else nullcontext():
            reply = None
            try:
                reply = self._exchange(device, request)
            finally:
                if reply is None or device.local_port:
                    self.close()
        self._quiet_until = time.monotonic() + self._gap_s
        if reply.apduType == wire.ABORT:
            raise Aborted(f"device {device.id} aborts the request ({reply.apduAbortRejectReason})")
        if reply.apduType == wire.REJECT:
            raise Rejected(str(reply.apduAbortRejectReason))
        if reply.apduType == wire.ERROR:
            raise Declined(wire.error_name([wire.value_of(tag) for tag in wire.decoded(reply.pduData)]))
        if reply.apduType != wanted or reply.apduService != service or getattr(reply, "apduSeg", False):
            raise Garbled
        return bytes(reply.pduData)

    def _exchange(self, device: Device, request: Any) -> Any:
        """Whatever does not answer this very request, such as a late reply, is passed over."""
        station = (device.network, device.mac_bytes) if device.network else None
        at, connection = self._endpoint, self._open(device)
        deadline = time.monotonic() + device.timeout
        try:
            connection.send(wire.frame(request, destination=station))
            while (left_s := deadline - time.monotonic()) > 0:
                connection.settimeout(left_s)
                with suppress(Garbled, TimeoutError):
                    source, _, network_message, reply = wire.unframe(connection.recv(2048))
                    if network_message == NPDU.rejectMessageToNetwork:
                        raise Fault(f"the router at {at} cannot pass a request to network {device.network}")
                    answers = reply is not None and reply.apduType >= wire.SIMPLE_ACK and source == station
                    if answers and reply.apduInvokeID == self._invoke_id:
                        return reply
        except ConnectionRefusedError:
            raise Unreachable(f"nothing listens for BACnet at {at}") from None
        except OSError as error:
            raise Unreachable(f"{at} cannot be reached: {error.strerror}") from None
        raise Fault(f"no reply from device {device.id} at {at} in {device.timeout:g} s")

    def _open(self, device: Device) -> socket.socket:
        if self._socket and not device.local_port:
            return self._socket
        self.close()
        at, why = self._endpoint, f"this computer's port {device.local_port} is taken; change `local_port`"
        try:
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            if device.local_port:
                self._socket.bind(("", device.local_port))
            why = f"{at} cannot be reached"
            self._socket.connect((at.host, at.port))
        except OSError as error:
            raise Unreachable(f"{why} ({error.strerror})") from None
        return self._socket
