"""An embedded MQTT broker, which the simulated sensors publish through."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import amqtt.broker

logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it reports each client that drops, with a traceback
logging.getLogger("transitions").setLevel(logging.CRITICAL)


class SimulatedBroker(amqtt.broker.Broker):  # type: ignore[misc]
    """A new subscriber is sent the topic's current message, so that nobody waits for the next round."""

    def __init__(self, host: str, port: int, current: Callable[[str], bytes | None]) -> None:
        listener = {"type": "tcp", "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}"}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        super().__init__({"listeners": {"default": listener}, "plugins": plugins})
        self._current, self._is_up = current, False
        self._greetings: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        try:
            await self.start()
        except amqtt.broker.BrokerError as error:
            raise error.__cause__ or error from None
        self._is_up = True
        yield
        self._is_up = False
        await self.shutdown()

    async def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        if self._is_up:
            if retain:
                await self.retain_message(None, topic, payload, 0)
            await self.internal_message_broadcast(topic, payload, 0)

    async def add_subscription(self, subscription: tuple[str, int], session: Any) -> int:
        asyncio.get_running_loop().call_soon(self._greet, subscription[0])
        return int(await super().add_subscription(subscription, session))

    def _greet(self, topic: str) -> None:
        if (payload := self._current(topic)) is not None:
            greeting = asyncio.create_task(self.publish(topic, payload))
            self._greetings.add(greeting)
            greeting.add_done_callback(self._greetings.discard)
