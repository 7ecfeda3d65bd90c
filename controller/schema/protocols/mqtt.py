"""MQTT, as the site file knows it."""

from pydantic import Field, SecretStr

from controller.schema.protocols.protocol import AnyDevice, AnyPoint, P, Protocol
from controller.schema.values import Faults, FilePath, forbid

JsonPath = str | tuple[str, ...]


class JsonPoint(AnyPoint):
    json_path: JsonPath | None = Field(None, alias="json", min_length=1, max_length=200)
    """The path to the value in a JSON message, like "SDS0X1.PM2.5" or ["SDS0X1", "PM2.5"]. A number picks
    from a list. Unless given, the message is the bare value."""
    timestamp: JsonPath | None = Field(None, min_length=1, max_length=200)
    """The path to the time of measurement: ISO 8601, digits like 202701030000, or seconds or milliseconds
    since 1970. Without it, a retained message is not believed."""

    @property
    def json_keys(self) -> tuple[str, ...]:
        return tuple(self.json_path.split(".")) if isinstance(self.json_path, str) else self.json_path or ()


class MqttPoint(JsonPoint):
    topic: str | None = Field(None, max_length=1000)
    """One MQTT topic, without wildcards."""


class Login(AnyDevice):
    username: str | None = Field(None, max_length=1000)
    """For a broker, or for HTTP's basic authentication."""
    password: SecretStr | None = Field(None, max_length=10000)
    """Best given in the environment or as a systemd credential."""
    ca_file: FilePath | None = None
    """The authority that signed the broker's certificate. Unless given, the system's authorities."""
    cert_file: FilePath | None = None
    """Our own certificate, for a broker that asks for one."""
    key_file: FilePath | None = None
    """Its key, if that is not in `cert_file`."""
    server_name: str | None = Field(
        None, pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,62}(\.[A-Za-z0-9_-]{1,63})*$", max_length=253
    )
    """The name in the server's certificate, if `url` gives an IP address or another name."""


LOGIN_KEYS = tuple(key for key in Login.model_fields if key not in AnyDevice.model_fields)


class JsonProtocol(Protocol[P, Login]):
    """One whose values arrive in messages, behind a login."""

    polled = False

    def check_device(self, device: Login, scheme: str) -> Faults:
        if not scheme.endswith("s"):
            tls = ("ca_file", "cert_file", "key_file", "server_name")
            yield from forbid(device.model_fields_set, tls, f"is for TLS, and `url` is not {scheme}s://")
        if device.password is not None and device.username is None:
            yield "username", "a `password` needs it"
        if device.key_file and not device.cert_file:
            yield "cert_file", "a `key_file` needs it"


class MqttDevice(Login):
    client_id: str | None = Field(None, pattern=r"^[!-~]{1,100}$")
    """For the connection that publishes. One that reads adds random letters to it. Unless given, it is made
    from this computer's name and the topic."""


def topic_faults(topic: str | None) -> Faults:
    if topic is not None and (not topic.strip() or not topic.isprintable() or {*"#+"} & {*topic}):
        yield "topic", "it must be one whole topic, without the wildcards # and +"


class Mqtt(JsonProtocol[MqttPoint]):
    title, device_is = "MQTT", "a broker"
    ports, forms = {"mqtt": 1883, "mqtts": 8883}, "mqtt://HOST, mqtts://HOST"
    keys, located_by = (MqttPoint, MqttDevice), ("topic",)

    def check_point(self, point: MqttPoint) -> Faults:
        return topic_faults(point.topic)

    def where(self, point: MqttPoint) -> str:
        return str(point.topic)
