"""The fetcher on libcurl."""

import os
import resource
import time
from contextlib import suppress

import pycurl

from silkline.fetch.protocol import Call, Fault, Reply, media_type
from silkline.model import Headers
from silkline.rules.urls import path_of
from silkline.values import without_password

CONNECT_TIMEOUT = 10.0
_WORTH_READING = 64 * 1024  # an unwanted body below this costs less than a new connection
_SPARE_FILES = 64
_KINDS = {
    **dict.fromkeys((5, 6), "dns"),
    **dict.fromkeys((7, 45, 97), "connect"),
    28: "timeout",
    **dict.fromkeys((35, 53, 54, 58, 59, 60, 64, 66, 77, 80, 82, 83, 90, 91, 98), "tls"),
    **dict.fromkeys((63, 100), "too_large"),
}


class CurlFetcher:
    """See `silkline.fetch.protocol.Fetcher`."""

    def __init__(self, concurrency: int) -> None:
        self._multi = pycurl.AsyncCurlMulti()
        files = _raise_file_limit(4 * concurrency + 1024) - _SPARE_FILES
        self._multi.setopt(pycurl.M_MAXCONNECTS, min(files, max(256, 4 * concurrency)))
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, files)
        self._idle: list[_Transfer] = []

    async def fetch(self, call: Call) -> Reply | Fault:
        transfer = self._idle.pop() if self._idle else _Transfer()
        try:
            transfer.prepare(call)
            await self._multi.add_handle(transfer.curl)
        except pycurl.error as error:
            result = transfer.result(*error.args)
        else:
            result = transfer.result(0, "")
        self._idle.append(transfer)  # a cancelled one may still be attached, so it is not reused
        return result

    async def close(self) -> None:
        await self._multi.aclose()
        for transfer in self._idle:
            transfer.curl.close()


class _Transfer:
    """One easy handle, used for call after call."""

    def __init__(self) -> None:
        self.curl = pycurl.Curl()
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._plain = False  # whether only the options that every call sets have been touched

    def _reset(self) -> None:
        self.curl.reset()
        setopt = self.curl.setopt
        setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        setopt(pycurl.NOSIGNAL, 1)
        setopt(pycurl.ACCEPT_ENCODING, "")
        setopt(pycurl.COOKIEFILE, "")
        setopt(pycurl.COOKIELIST, "ALL")
        setopt(pycurl.BUFFERSIZE, 128 * 1024)
        setopt(pycurl.CONNECTTIMEOUT_MS, int(CONNECT_TIMEOUT * 1000))
        setopt(pycurl.HEADERFUNCTION, self._lines.append)
        setopt(pycurl.WRITEFUNCTION, self._write)
        setopt(pycurl.PREREQFUNCTION, self._connected)
        if bundle := os.environ.get("SSL_CERT_FILE") or os.environ.get("CURL_CA_BUNDLE"):
            setopt(pycurl.CAINFO, bundle)
        self._plain = True

    def prepare(self, call: Call) -> None:
        self._call = call
        self._headers: Headers | None = None
        self._status = self._size = 0
        self._room = call.max_size
        self._wanted = True
        if not self._plain:
            self._reset()
        setopt = self.curl.setopt
        setopt(pycurl.URL, call.url)
        setopt(pycurl.TIMEOUT_MS, min(int(call.timeout * 1000) or 1, 2**31 - 1))
        secure = call.url.startswith("https")
        setopt(pycurl.PIPEWAIT, secure)  # shares an HTTP/2 connection, but stalls plain HTTP/1.1
        lines = []
        for name, value in call.headers.items():
            if name.lower() == "cookie":  # libcurl joins this option with the jar's cookies
                self._set(pycurl.COOKIE, value.encode())
            else:
                lines.append((f"{name}: {value}" if value else f"{name};").encode())
        for cookie in call.cookies:
            self._set(pycurl.COOKIELIST, cookie)
        if call.proxy:
            self._set(pycurl.PROXY, call.proxy)
            self._set(pycurl.NOPROXY, "")
        elif "%" in call.url and (secure or not _proxy_in_environment()):
            self._set(pycurl.REQUEST_TARGET, path_of(call.url))  # or escapes are upper-cased
        if call.method == "HEAD":
            self._set(pycurl.NOBODY, 1)
        elif call.method != "GET" or call.body is not None:
            self._set(pycurl.CUSTOMREQUEST, call.method)
            if call.body is not None or call.method in ("POST", "PUT", "PATCH"):
                self._set(pycurl.POSTFIELDS, call.body or b"")
                lines.append(b"Expect:")
                if "content-type" not in map(str.lower, call.headers):
                    lines.append(b"Content-Type:")
        if call.once:  # libcurl silently sends again if a reused connection turns out closed
            self._set(pycurl.FRESH_CONNECT, 1)
        setopt(pycurl.HTTPHEADER, lines)

    def _set(self, option: int, value: str | bytes | int) -> None:
        self._plain = False
        self.curl.setopt(option, value)

    def _connected(self, *_addresses: object) -> int:
        self._call.sent_at = time.monotonic()
        self._lines.clear()  # those of a proxy's tunnel
        return pycurl.PREREQFUNC_OK

    def _write(self, chunk: bytes) -> int | None:
        if self._headers is None:
            self._size_up(self._read_head())
        self._chunks.append(chunk)
        self._size += len(chunk)
        return None if self._size <= self._room else 0

    def _size_up(self, headers: Headers) -> None:
        call = self._call
        if call.wants_body and self._status < 300 and not call.wants_body(media_type(headers)):
            self._wanted, self._room = False, _WORTH_READING
        length = headers.get("content-length", "")
        if not call.truncate and length.isdecimal() and float(length) > self._room:
            self._room = -1

    def _read_head(self) -> Headers:
        """The last block of headers. Earlier ones are informational, such as 103."""
        pairs: list[tuple[str, str]] = []
        for line in b"".join(self._lines).decode("latin-1").split("\n"):
            if line.startswith("HTTP/"):
                code = line.partition(" ")[2].lstrip()[:3]
                self._status, pairs = int(code) if code.isdecimal() else 0, []
            elif line.startswith((" ", "\t")) and pairs:
                pairs[-1] = pairs[-1][0], pairs[-1][1] + " " + line.strip(" \t\r")
            elif ":" in line:
                name, _, value = line.partition(":")
                pairs.append((name.rstrip(), value.strip(" \t\r")))
        self._headers = Headers(pairs)
        return self._headers

    def result(self, code: int, message: str) -> Reply | Fault:
        call = self._call
        headers = self._read_head() if self._headers is None else self._headers
        body = b"".join(self._chunks)
        self._chunks.clear()
        self._lines.clear()
        cookies = None
        if "set-cookie" in headers:
            self._plain = False
            cookies = self.curl.getinfo_raw(pycurl.INFO_COOKIELIST)
        if not self._wanted:
            return Reply(self._status, headers, b"", cookies)
        if self._size > self._room and not call.truncate:
            why = f"the body is larger than --max-size ({call.max_size:,} bytes)"
            return Fault("too_large", why, self._status)
        if code and self._size <= self._room:
            status = self._status if call.sent_at and self._status >= 200 else None
            return Fault(_KINDS.get(code, "protocol"), self._explain(message), status)
        return Reply(self._status, headers, body[: call.max_size], cookies)

    def _explain(self, message: str) -> str:
        proxy = self._call.proxy
        through = f" (through the proxy {proxy})" if proxy and not self._call.sent_at else ""
        return without_password(message + through)


def _proxy_in_environment() -> bool:
    return any(map(os.environ.get, ("http_proxy", "all_proxy", "ALL_PROXY")))


def _raise_file_limit(wanted: int) -> int:
    """Allow up to `wanted` open files if the system lets us, and return the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
            )
        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(soft, 2 * _SPARE_FILES) if soft >= 0 else wanted
