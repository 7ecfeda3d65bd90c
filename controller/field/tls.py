"""TLS for a device that is reached with it. The server's certificate and name are always verified."""

import ssl
from typing import Any

from controller.errors import refusing
from controller.schema.points import Device

WRONG_NAME = "give the name that is in its certificate as `server_name`"
UNKNOWN_SIGNER = "give the certificate of the authority that signed it as `ca_file`"
WRONG_DATE = "check this computer's clock, or renew the certificate"
CURES = {62: WRONG_NAME, 64: WRONG_NAME, 9: WRONG_DATE, 10: WRONG_DATE}  # by OpenSSL's code
CURES |= dict.fromkeys((2, 18, 19, 20, 21), UNKNOWN_SIGNER)


class _Context(ssl.SSLContext):
    """Unlike the default context of Python 3.13, it takes an authority made as mosquitto-tls(7) describes."""

    server_name: str | None = None

    def wrap_socket(self, *args: Any, **options: Any) -> ssl.SSLSocket:
        options["server_hostname"] = self.server_name or options.get("server_hostname")
        return super().wrap_socket(*args, **options)


def tls_context(device: Device) -> ssl.SSLContext:
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = device.server_name
    files = ", ".join(str(file) for file in (device.ca_file, device.cert_file, device.key_file) if file)
    with refusing(f"{files}: not usable for TLS"):
        if device.ca_file:
            context.load_verify_locations(device.ca_file)
        else:
            context.load_default_certs()
        if device.cert_file:
            context.load_cert_chain(device.cert_file, device.key_file, password="")
    return context


def in_words(error: BaseException | None) -> str:
    """Why a connection failed, with the cure where one is known."""
    if not isinstance(error, ssl.SSLCertVerificationError):
        return str(getattr(error, "strerror", None) or error)
    cure = CURES.get(error.verify_code, "have the certificate made again")
    return f"its certificate is not accepted ({error.verify_message.rstrip('.')}); {cure}"
