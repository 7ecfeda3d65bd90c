"""JSON from an HTTP address, as the site file knows it."""

from pydantic import Field, SecretStr

from controller.schema.protocols.mqtt import JsonPoint, JsonProtocol, Login
from controller.schema.values import Seconds

TIMEOUT_S = 10.0  # unless it is given: a server on the internet is slower than a device on site


class HttpDevice(Login):
    poll_every: Seconds = Field(300.0, ge=1, le=86400)
    """How often an HTTP address is fetched. No tick waits for it."""
    query: SecretStr | None = Field(None, max_length=10000)
    """What follows the ? of an HTTP address. It may hold a key, so it is never shown, even if it is written
    in `url`."""


class Http(JsonProtocol[JsonPoint]):
    title, device_is = "HTTP", "an HTTP address"
    ports, forms = {"http": 80, "https": 443}, "http://HOST/PATH, https://HOST/PATH"
    keys, located_by = (JsonPoint, HttpDevice), ("json", "json_path")
    has_paths = True

    def where(self, point: JsonPoint) -> str:
        return "its address"
