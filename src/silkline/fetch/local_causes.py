"""Tells the failures of this machine and its proxy from those of a host."""

import os
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

import pycurl

from silkline.errors import OUT_OF_FILES

CREDENTIALS = "it refuses our credentials (407)"
_FILES_TO_CONNECT = 4  # for the resolver, the socket, pycurl's copy of it and the CA file
_NOT_HTTP, _SOCKS_FAILED = (1, 8), 97  # libcurl's errors
# libcurl's CURLPX codes for a wrong version, and for each way that authentication can fail.
_SOCKS_HANDSHAKE = {2, 4, 5, 6, 7, 8, 10, 11, 12, 13, 28, 32, 33}
_BYTES_RECEIVED = slice(128, 136)  # of Linux's tcp_info


def is_out_of_files() -> bool:
    """libcurl reports this as a name that does not resolve, a bad CA file or a refusal."""
    with ExitStack() as opened:
        try:
            for _ in range(_FILES_TO_CONNECT):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            return error.errno in OUT_OF_FILES
    return False


def proxy_trouble(
    curl: pycurl.Curl, proxy: str, kind: str, code: int, message: str, own: Sequence[socket.socket]
) -> str | None:
    """What is wrong with the proxy, for a request that was never sent. `own` are its sockets.

    A proxy that has been asked for the host, and then hangs up or says nothing, may only have
    failed to reach it. That is not held against the proxy.
    """
    if code == pycurl.E_COULDNT_RESOLVE_PROXY or message.startswith("Unsupported proxy"):
        return message
    if not curl.getinfo(pycurl.USED_PROXY):
        return None
    if tunnel := curl.getinfo(pycurl.HTTP_CONNECTCODE):
        return CREDENTIALS if tunnel == 407 else None
    scheme = proxy.partition("://")[0].lower()
    has_greeting = scheme in ("https", "socks5", "socks5h")  # it comes before any word of the host
    if has_greeting and own and all(map(_has_heard_nothing, own)):
        return message
    if code == _SOCKS_FAILED:
        return message if curl.getinfo(pycurl.PROXY_ERROR) in _SOCKS_HANDSHAKE else None
    if kind == "timeout":  # with no socket, it may have been waiting to share another's connection
        has_tried = own or message.startswith("Resolving")
        return message if has_tried and not curl.getinfo(pycurl.CONNECT_TIME) else None
    is_garbled = code in _NOT_HTTP
    is_own_tls = kind == "tls" and scheme == "https"
    return message if kind == "connect" or is_garbled or is_own_tls else None


def _has_heard_nothing(connection: socket.socket) -> bool:
    """libcurl does not say how far a handshake got, but Linux does."""
    if sys.platform == "linux":
        with suppress(OSError):
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.stop)
            if count := info[_BYTES_RECEIVED]:
                return int.from_bytes(count, sys.byteorder) <= 1  # hanging up counts as one
    return False
