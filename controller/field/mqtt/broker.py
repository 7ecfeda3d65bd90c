"""One connection to an MQTT broker. It reconnects and subscribes again by itself, and says what is wrong."""

import hashlib
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Collection
from typing import Any

import paho.mqtt.client
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from controller.field.mqtt.packets import Packets
from controller.field.payloads import MOST_BYTES
from controller.field.tls import in_words, tls_context
from controller.schema.points import Device

KEEPALIVE_S = 30
MOST_RETRY_S = 10
PUBLISH, RETAINED = 0x30, 0x01
REFUSALS = {  # by reason code
    133: "refuses the client id; set `client_id`",
    134: "refuses the login; check `username` and `password`",
    135: "refuses the login; check `username` and `password`, and the broker's ACL",
    136: 'answers "server unavailable"; it may be starting, or overloaded',
}


def _wakeup_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(False)
    return pair


# paho wakes its thread through a TCP port on loopback, and the daemon may connect only to its devices.
paho.mqtt.client._socketpair_compat = _wakeup_pair


class _Client(Client):
    """paho reads a byte at a time, and keeps a message of any size. This takes whatever has arrived."""

    deliver: Callable[[str, bytes, bool], None]
    after_read: Callable[[], None]

    def reconnect(self) -> MQTTErrorCode:
        self._packets = Packets(MOST_BYTES)
        return super().reconnect()

    def _packet_read(self) -> MQTTErrorCode:
        try:
            if not (data := self._sock_recv(MOST_BYTES)):
                return MQTTErrorCode.MQTT_ERR_CONN_LOST
            packets = list(self._packets.feed(data))
        except BlockingIOError:
            return MQTTErrorCode.MQTT_ERR_AGAIN
        except (OSError, ValueError):
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        self._last_bytes_received = time.monotonic()
        try:
            for first, body in packets:
                if first & ~RETAINED != PUBLISH:
                    self._in_packet.update(
                        {"command": first, "remaining_length": len(body), "packet": bytearray(body)}
                    )
                    if failure := self._packet_handle():
                        return failure
                else:
                    end = 2 + int.from_bytes(body[:2])
                    self.deliver(body[2:end].decode(errors="replace"), body[end:], first != PUBLISH)
            self.after_read()
        except Exception:  # it would end the network thread in silence; a lost connection is made again
            return MQTTErrorCode.MQTT_ERR_PROTOCOL
        return MQTTErrorCode.MQTT_ERR_SUCCESS


class Broker:
    def __init__(
        self,
        device: Device,
        topics: Collection[str] = (),
        on_message: Callable[[str, bytes, bool], None] = lambda *_: None,
        will: tuple[str, str] | None = None,
        after_read: Callable[[], None] = lambda: None,
    ) -> None:
        """Connects in the background. `on_message` gets topic, payload and whether it was retained.

        The `will`, a topic and a payload, is retained when the connection is lost or closed.
        `after_read` is called after each batch of messages.
        """
        self._endpoint = at = device.endpoint
        self._topics, self._will = sorted(topics), will
        self.trouble: str | None = f"{at} has not answered yet"
        self.denied: set[str] = set()  # topics
        self.answered = threading.Event()  # it has subscribed, or failed to, at least once
        self.connections = 0

        self._client = client = _Client(CallbackAPIVersion.VERSION2, _client_id(device, will))
        client.suppress_exceptions = True  # or one exception in a callback would end the network thread
        client.on_connect, client.on_connect_fail = self._connected, self._failed
        client.on_subscribe, client.on_disconnect = self._subscribed, self._lost
        client.deliver, client.after_read = on_message, after_read
        # paho sees a message only from a broker that sends at a higher quality of service than was asked for.
        client.on_message = lambda _, __, sent: on_message(sent.topic, bytes(sent.payload), bool(sent.retain))
        client.connect_timeout = device.timeout
        client.reconnect_delay_set(1, MOST_RETRY_S)
        if device.username is not None:
            password = device.password.get_secret_value() if device.password else None
            client.username_pw_set(device.username, password)
        if at.scheme == "mqtts":
            client.tls_set_context(tls_context(device))
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.connect_async(at.host, at.port, KEEPALIVE_S)
        client.loop_start()

    def publish(self, topic: str, payload: str, retain: bool = False) -> bool:
        """Never blocks. While the broker is away the message is dropped, not queued."""
        return self._client.is_connected() and not self._client.publish(topic, payload, retain=retain).rc

    def close(self) -> None:
        if self._will:
            self.publish(*self._will, retain=True)
        connected = self._client.is_connected()
        self._client.disconnect()
        # Stopping waits for the network thread, which a dead broker can hold up for a whole keepalive.
        stopping = threading.Thread(target=self._stop, daemon=True)
        stopping.start()
        stopping.join(2.0 if connected else 0.0)

    def _stop(self) -> None:
        self._client.loop_stop()
        self._client._reset_sockets()  # paho leaves its sockets to the garbage collector

    def _connected(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self._report(
                f"{self._endpoint} {REFUSALS.get(reason.value, f'refuses the connection ({reason})')}"
            )
            return
        self.connections += 1
        if self._topics:
            client.subscribe([(topic, 0) for topic in self._topics])
        else:
            self._report(None)

    def _subscribed(self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], more: Any) -> None:
        self.denied = {topic for topic, said in zip(self._topics, reasons, strict=False) if said.is_failure}
        self._report(None)

    def _failed(self, client: Client, _: Any) -> None:
        error = sys.exception()  # paho calls this from its handler, and passes nothing on
        self._report(f"{self._endpoint} cannot be reached: {in_words(error)}")

    def _lost(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if self.trouble is None or not self.answered.is_set():
            self._report(f"{self._endpoint} closed the connection")

    def _report(self, trouble: str | None) -> None:
        self.trouble = trouble
        self.answered.set()


def _client_id(device: Device, will: tuple[str, str] | None) -> str:
    """A broker evicts a client whose id another takes, so readers never share one.

    A connection with a will keeps its id. After a power cut that ends the old session at once, whose will
    would otherwise arrive later and say "offline" of a daemon that runs.
    """
    if will:
        digest = hashlib.sha256(f"{socket.gethostname()} {will[0]}".encode()).hexdigest()
        return device.client_id or f"airwarden{digest[:14]}"
    return f"{device.client_id or 'airwarden'}{secrets.token_hex(7)}"
