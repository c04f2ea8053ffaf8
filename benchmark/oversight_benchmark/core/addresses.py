import ipaddress
from contextlib import suppress


def is_loopback(host: str) -> bool:
    """Secrets may go there unencrypted. No name is looked up, since its answer could change."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
