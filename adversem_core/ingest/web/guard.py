"""The guard against SSRF: a dataset's links may lead only to public or allowed addresses."""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx2

from adversem_core.config.settings import ScrapeSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.web.pages import FetchFailure, FetchOutcome

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_VARIABLE = "ADVERSEM_ALLOWED_NETWORKS"
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Some or all Pythons call these global: protocol assignments, 6to4 and its relays, Teredo,
# documentation, and the address at which Azure's machines reach their host.
_NOT_PUBLIC = [
    ip_network(network)
    for network in (
        "192.0.0.0/24",
        "192.88.99.0/24",
        "2002::/16",
        "2001::/23",
        "3fff::/20",
        "168.63.129.16/32",
    )
]


def read_allowed_networks(settings: ScrapeSettings) -> list[Network]:
    """Return the private networks that the settings or the environment allow."""
    listed = os.environ.get(_VARIABLE, "").replace(",", " ").split()
    try:
        return [ip_network(name) for name in sorted({*settings.allowed_networks, *listed})]
    except ValueError as error:
        raise AdversemError(
            f"{_VARIABLE}: {error}. List networks with commas, as in 10.1.0.0/16,127.0.0.1."
        ) from None


def is_permitted(address: Address, allowed: Sequence[Network] = ()) -> bool:
    """Return whether the IP address is public, or lies in an *allowed* network."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        address = IPv4Address(address.packed[-4:])
    if any(address in network for network in allowed):
        return True
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    is_special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not is_special


def parse_web_url(address: str) -> httpx2.URL:
    """Parse an address, or raise unless it is http or https and holds no credentials."""
    try:
        url = httpx2.URL(address)
        has_host = bool(url.host) and 0 < (url.port or 80) < 2**16
    except (httpx2.InvalidURL, ValueError):
        raise FetchFailure(FetchOutcome.NOT_A_LINK, "not a valid address") from None
    if url.scheme not in ("http", "https", ""):
        raise FetchFailure(FetchOutcome.REFUSED_ADDRESS, "only http and https are fetched")
    if not (url.scheme and has_host):
        raise FetchFailure(FetchOutcome.NOT_A_LINK, "not a web address")
    if url.userinfo:
        raise FetchFailure(FetchOutcome.REFUSED_ADDRESS, "the address holds credentials")
    return url


async def resolve_and_check(url: httpx2.URL, allowed: Sequence[Network]) -> list[Address]:
    """Return the host's IP addresses, or raise if any of them is not permitted.

    Connect to these and not to the name, whose next DNS answer may differ.
    """
    host = url.raw_host.decode("ascii")
    addresses = _parse_ip_literal(host) or await _resolve(host)
    for address in addresses:
        if not is_permitted(address, allowed):
            raise FetchFailure(
                FetchOutcome.REFUSED_ADDRESS,
                f"{address} is not a public address; scrape.allowed_networks can allow it",
            )
    return addresses


def _parse_ip_literal(host: str) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    with suppress(OSError, ValueError):  # 2130706433, 0x7f.1 and the like
        return [IPv4Address(socket.inet_aton(host.removesuffix(".")))]
    return []


async def _resolve(host: str) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise FetchFailure(FetchOutcome.NOT_A_LINK, "not a valid host name") from None
    except OSError:
        raise FetchFailure(FetchOutcome.UNREACHABLE, f"the name {host} was not found") from None
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
