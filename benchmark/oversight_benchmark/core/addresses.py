"""Recognises addresses on this machine."""

import ipaddress
from contextlib import suppress


def is_loopback(host: str) -> bool:
    """Say whether a host is this machine, so that secrets may go there unencrypted. No name is looked up."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
