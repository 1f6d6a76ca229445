"""The join code, and the signed cookie that gives each visitor a seat."""

import ipaddress
import secrets
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import monotonic

import psutil
from tornado.web import create_signed_value, decode_signed_value

LETTERS = "ACDEFHJKMNPRTUVWXY3479"  # none that is mistaken for another across a room
CODE_LENGTH = 7
COOKIE_DAYS = 7


@dataclass
class Room:
    """Every process of the server has a copy."""

    hosts: list[str]  # this machine's addresses, the likeliest first
    port: int
    processes: int
    code: str = field(default_factory=lambda: "".join(secrets.choice(LETTERS) for _ in range(CODE_LENGTH)))
    secret: str = field(default_factory=secrets.token_hex)

    @property
    def cookie(self) -> str:
        return f"dustlab_seat_{self.port}"  # browsers share cookies between a host's ports

    @property
    def addresses(self) -> list[str]:
        return [f"http://{host}:{self.port}/" for host in self.hosts]

    @property
    def invitation(self) -> str:
        return f"{self.addresses[0]}?join={self.code}"

    def admits(self, typed: str) -> bool:
        letters = "".join(filter(str.isalnum, typed)).upper()
        return secrets.compare_digest(letters.encode(), self.code.encode())

    def ticket(self, seat: int) -> str:
        return create_signed_value(self.secret, self.cookie, str(seat)).decode()

    def seat_of(self, cookies: Mapping[str, str]) -> int | None:
        seat = decode_signed_value(self.secret, self.cookie, cookies.get(self.cookie), COOKIE_DAYS)
        return int(seat) if seat else None


class RateLimit:
    """Counts events by who caused them, and starts again each minute."""

    def __init__(self, most: int) -> None:
        self.most, self._since = most, monotonic()
        self._counts: dict[object, int] = {}

    def reached(self, who: object) -> bool:
        if monotonic() - self._since > 60:
            self._since, self._counts = monotonic(), {}
        return self._counts.get(who, 0) >= self.most

    def count(self, who: object) -> None:
        self._counts[who] = self._counts.get(who, 0) + 1


def local_hosts() -> list[str]:
    """This machine's IPv4 addresses. Those of containers, virtual machines and tunnels come last."""
    virtual = ("docker", "br-", "veth", "virbr", "vbox", "vmnet", "vmware", "tun", "utun", "tailscale", "wg")
    states, found = psutil.net_if_stats(), []
    for name, addresses in psutil.net_if_addrs().items():
        for host in (ipaddress.ip_address(one.address) for one in addresses if one.family == socket.AF_INET):
            if name in states and states[name].isup and not host.is_loopback:
                found.append((name.lower().startswith(virtual), host.is_link_local, str(host)))
    return [host for *_, host in sorted(found)]
