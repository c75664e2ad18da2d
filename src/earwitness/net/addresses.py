"""Which addresses may be asked."""

import ipaddress
import socket
from urllib.parse import urlsplit

from earwitness.core.errors import ProviderError

_TRANSLATED = ipaddress.ip_network("64:ff9b::/96")


def host_of(base_url: str) -> str | None:
    """None if the address is malformed, or has a part that could hold a secret."""
    try:
        address = urlsplit(base_url)
        plain = address.scheme in {"http", "https"} and address.hostname and address.port != 0
    except ValueError:
        return None
    return address.netloc if plain and "@" not in address.netloc and not address.query else None


def is_public(address: str) -> bool:
    found = ipaddress.ip_address(address)
    if isinstance(found, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(found) % 2**32) if found in _TRANSLATED else None
        found = found.ipv4_mapped or found.sixtofour or inner or found
    return found.is_global and not found.is_multicast


def public_address(host: str) -> str:
    """The one to connect to, so that a second look-up cannot give another."""
    try:
        found = [
            str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        ]
    except OSError, UnicodeError:
        raise ProviderError(f"{host} has no address") from None
    if not all(map(is_public, found)):
        raise ProviderError(f"{host} is on a private network; add --allow-private if it is yours")
    return found[0]


def is_private(host: str) -> bool:
    try:
        public_address(host)
    except ProviderError:
        return True
    return False
