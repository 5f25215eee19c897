"""Which addresses a link may lead to without the user's word."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from silkline.rules.recent import cached

# IPv6 ranges whose last 32 bits are an IPv4 address: compatible, mapped, translated and NAT64.
_CARRIERS = [
    ip_network(each) for each in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")
]
# Older Pythons call these global.
_LOCAL = [ip_network(each) for each in ("192.0.0.0/24", "64:ff9b:1::/48", "fec0::/10")]


@cached(1 << 20)
def is_private(host: str) -> bool:
    """Whether an address is anything but public. Of names, only `localhost` can be judged."""
    try:
        address = ip_address(host.strip("[]").partition("%")[0])
    except ValueError:
        return f".{host}".endswith(".localhost")
    if isinstance(address, IPv6Address):
        if any(address in network for network in _CARRIERS):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        else:
            address = address.sixtofour or address
    return not address.is_global or address.is_multicast or any(address in n for n in _LOCAL)
