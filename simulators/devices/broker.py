"""An embedded MQTT broker, which the simulated sensors publish through."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import amqtt.broker

logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it reports each client that drops, with a traceback
logging.getLogger("transitions").setLevel(logging.CRITICAL)


class _Broker(amqtt.broker.Broker):  # type: ignore[misc]
    subscribed: Callable[[str], None]

    async def add_subscription(self, subscription: tuple[str, int], session: Any) -> int:
        asyncio.get_running_loop().call_soon(self.subscribed, subscription[0])
        return int(await super().add_subscription(subscription, session))


class SimulatedBroker:
    """A new subscriber is sent the topic's current message, so that nobody waits for the next round."""

    def __init__(self, host: str, port: int, current: Callable[[str], bytes | None]) -> None:
        self._bind, self._current = f"[{host}]:{port}" if ":" in host else f"{host}:{port}", current
        self._broker: _Broker | None = None
        self._greetings: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        broker = _Broker(
            {
                "listeners": {"default": {"type": "tcp", "bind": self._bind}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
            }
        )
        broker.subscribed = self._greet
        try:
            await broker.start()
        except amqtt.broker.BrokerError as error:
            raise error.__cause__ or error from None
        self._broker = broker
        yield
        self._broker = None
        await broker.shutdown()

    async def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        if broker := self._broker:
            if retain:
                await broker.retain_message(None, topic, payload, 0)
            await broker.internal_message_broadcast(topic, payload, 0)

    def _greet(self, topic: str) -> None:
        if (payload := self._current(topic)) is not None:
            greeting = asyncio.create_task(self.publish(topic, payload))
            self._greetings.add(greeting)
            greeting.add_done_callback(self._greetings.discard)
