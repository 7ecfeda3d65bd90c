"""The MQTT driver: the topics of one login at one broker."""

from controller.field.driver import Samples, Spikes
from controller.field.messages import Listener
from controller.field.mqtt.broker import Broker
from controller.field.sources import Source

NEWEST = 3


class MqttDriver(Listener):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._topics: dict[str, list[Source]] = {}
        for source in self.sources:
            self._topics.setdefault(str(source.point.topic), []).append(source)
        self._arrived: dict[str, list[tuple[bytes, bool]]] = {}
        device = self.devices[self.sources[0].point.device]
        self.broker = Broker(device, self._topics, self._keep, after_read=self._take)

    def trouble(self, device: str) -> str | None:
        return self.broker.trouble if self.broker.answered.is_set() else None

    def sample(self, samples: Samples, spikes: Spikes) -> None:
        super().sample(samples, spikes)
        denied = [cell for topic in self.broker.denied for s in self._topics[topic] for cell in s.cells]
        samples.failed |= dict.fromkeys(denied, "the broker's ACL does not let this login read its topic")

    def wait_for_messages(self, timeout_s: float) -> bool:
        connected = self.broker.answered.wait(timeout_s) and not self.broker.trouble
        return connected and super().wait_for_messages(timeout_s)

    def close(self) -> None:
        self.broker.close()

    def _keep(self, topic: str, payload: bytes, retained: bool) -> None:
        self._arrived.setdefault(topic, []).append((payload, retained))

    def _take(self) -> None:
        """Of messages that came in one read, only interlocks look at more than the newest few."""
        arrived, self._arrived = self._arrived, {}
        for topic, messages in arrived.items():
            sources = self._topics.get(topic, [])
            if contacts := [source for source in sources if source.role == "interlock"]:
                for message in dict.fromkeys(messages[:-NEWEST]):
                    self.receive(contacts, *message)
            for message in messages[-NEWEST:]:
                self.receive(sources, *message)


DRIVER = MqttDriver
