"""Telling systemd how the daemon is. Outside systemd it does nothing."""

import contextlib
import os
import socket


def notify(**fields: object) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        lines = (f"{name.upper()}={' '.join(str(value).split())}" for name, value in fields.items())
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, contextlib.suppress(OSError):
            target = "\0" + address[1:] if address.startswith("@") else address
            link.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, target)
