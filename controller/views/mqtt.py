"""State and alarms by MQTT, all retained. The broker says "offline" for a daemon that cannot."""

from pydantic_core import to_json

from controller.errors import Refused
from controller.field.mqtt.broker import Broker
from controller.journal import Tick
from controller.schema.points import Device


class MqttPublisher:
    def __init__(self, device: Device, topic: str) -> None:
        self._device, self._topic = device, topic.rstrip("/")
        self._broker: Broker | None = None
        self._told: tuple[object, ...] = ()

    def send(self, state: str, tick: Tick) -> str | None:
        try:
            self._broker = broker = self._broker or Broker(
                self._device, will=(f"{self._topic}/status", "offline")
            )
        except Refused as refusal:
            return f"The state cannot be published: {refusal}."
        messages = {"state": state}
        news = (broker.connections, dict(tick.alarms))  # a broker that restarts may have forgotten everything
        if news != self._told:
            messages |= {"alarms": to_json([*tick.alarms.values()]).decode(), "status": "online"}
        if all(broker.publish(f"{self._topic}/{name}", text, retain=True) for name, text in messages.items()):
            self._told = news
        if broker.answered.is_set() and broker.trouble:
            return f"The state cannot be published: {broker.trouble}."
        return None

    def close(self) -> None:
        if self._broker:
            self._broker.close()
