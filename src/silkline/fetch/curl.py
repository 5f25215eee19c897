"""The fetcher on libcurl."""

import re
import resource
import socket
import time
from contextlib import suppress
from typing import Any

import pycurl

from silkline.errors import NO_FILES, OUT_OF_FILES, OutputError
from silkline.fetch import file_body, gunzip, local_causes
from silkline.fetch.dns_cache import DnsCache
from silkline.fetch.downgrades import Downgrades
from silkline.fetch.environment import proxy_for, proxy_port
from silkline.fetch.file_body import FileBody
from silkline.fetch.protocol import Call, Exchange, Fault, Reply
from silkline.fetch.trust import ADVICE, Trust
from silkline.options.messages import proxy_name, without_password
from silkline.options.values import bytes_of_header
from silkline.rules.addresses import is_private
from silkline.rules.headers import Headers, media_type
from silkline.rules.urls import host_of, path_of

CONNECT_TIMEOUT = 10.0
_WORTH_READING = 64 * 1024  # an unwanted body below this costs less than a new connection
_COMPRESSIONS = re.compile(r"\b(br|deflate|zstd)\b")
# Text has a byte-order mark, or else begins in ASCII and has no control characters.
_NOT_TEXT = re.compile(
    rb"(?s)(?!\xef\xbb\xbf|\xff\xfe|\xfe\xff)(?:.{0,3}[\x80-\xff]|.{0,1023}[\x00-\x08\x0e-\x1a])"
)
_SPARE_FILES = 64
_HTTP2_ERRORS = (16, 92)
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_KINDS = {
    **dict.fromkeys((5, 6), "dns"),
    **dict.fromkeys((7, 45, 97), "connect"),
    28: "timeout",
    **dict.fromkeys((35, 53, 54, 58, 59, 60, 64, 66, 77, 80, 82, 83, 90, 91, 98), "tls"),
    **dict.fromkeys((63, 100), "too_large"),
}


class CurlFetcher:
    """See `silkline.fetch.protocol.Fetcher`."""

    def __init__(self, concurrency: int, trust: Trust | None = None) -> None:
        self._trust = trust or Trust()
        self._multi = pycurl.AsyncCurlMulti()
        files = _raise_file_limit(4 * concurrency + 1024) - _SPARE_FILES
        self._multi.setopt(pycurl.M_MAXCONNECTS, min(files, max(256, 4 * concurrency)))
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, files)
        self._idle: list[_Transfer] = []
        self._downgrades = Downgrades()
        self._addresses = DnsCache()

    async def fetch(self, call: Call) -> Reply | Fault:
        # Behind a proxy this is the only test there can be, as the proxy looks names up.
        if call.public_only and is_private(host := host_of(call.url)):
            return _private(host)
        transfer = self._idle.pop() if self._idle else _Transfer(self._downgrades, self._trust)
        try:
            self._addresses.attach(transfer.curl)
            transfer.prepare(call)
            await self._multi.add_handle(transfer.curl)
        except pycurl.error as error:
            result = transfer.result(*error.args)
        else:
            result = transfer.result(0, "")
        transfer.rest()
        self._idle.append(transfer)  # a cancelled one may still be attached, so it is not reused
        return result

    async def close(self) -> None:
        await self._multi.aclose()
        for transfer in self._idle:
            transfer.curl.close()
        self._trust.close()


class _Socket(socket.socket):
    """pycurl keeps a duplicate of the descriptor, and drops this without closing it."""

    def __del__(self) -> None:
        if self.fileno() >= 0:  # it is not, if there was none to be had
            self.close()


class _Transfer:
    """One easy handle, used for call after call."""

    def __init__(self, downgrades: Downgrades, trust: Trust) -> None:
        self._trust = trust
        self.curl = pycurl.Curl()
        self._downgrades = downgrades
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._sent: list[bytes] = []  # the request's head, if it is to be archived
        self._to_proxy: list[socket.socket] = []  # kept until the proxy has done its part
        self._reset()

    def rest(self) -> None:
        """Let go of the last call, so that an idle handle holds no body, headers or cookies."""
        del self._call, self._headers, self._file
        self._to_proxy.clear()
        if not self._plain:
            self._reset()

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
        setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        if bundle := self._trust.bundle:
            setopt(pycurl.CAINFO, bundle)
            setopt(pycurl.PROXY_CAINFO, bundle)
        self._plain = True  # only the options that every call sets have been touched

    def prepare(self, call: Call) -> None:
        self._call = call
        self._headers: Headers | None = None
        self._status = self._size = 0
        self._room = call.max_size
        self._wanted, self._is_cut = True, False
        self._file: FileBody | None = None
        self._disk_error: OSError | None = None
        self._address = self._protocol = ""
        self._refused: str | None = None
        self._last_chunk = 0.0
        self._lacks_files = self._is_new = self._was_new = self._resent = False
        setopt = self.curl.setopt
        setopt(pycurl.URL, call.url)
        setopt(pycurl.TIMEOUT_MS, min(int(call.timeout * 1000) or 1, 2**31 - 1))
        secure = call.url.startswith("https")
        setopt(pycurl.PIPEWAIT, secure)  # shares an HTTP/2 connection, but stalls plain HTTP/1.1
        if secure and self._downgrades.has(call.url):
            self._set(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        if self._trust.has_exceptions:
            self._skip_checks()
        lines = []
        for name, value in call.headers.items():
            if name.lower() == "cookie":  # libcurl joins this option with the jar's cookies
                self._set(pycurl.COOKIE, bytes_of_header(value))
            else:
                lines.append(bytes_of_header(f"{name}: {value}" if value else f"{name};"))
        for name in call.omit_headers:  # or libcurl would send its own
            lines.append(f"{name}:".encode())
        if call.is_direct:
            self._set(pycurl.PROXY, "")
        for cookie in call.cookie_lines:
            self._set(pycurl.COOKIELIST, cookie)
        if call.proxy:
            self._set(pycurl.PROXY, call.proxy)
            self._set(pycurl.NOPROXY, "")
        elif "%" in call.url and (secure or not proxy_port(call.url)):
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
        if call.raw:
            self._set(pycurl.ACCEPT_ENCODING, "identity")
            self._set(pycurl.HTTP_CONTENT_DECODING, 0)
        if (
            not call.idempotent
        ):  # libcurl silently sends again if a reused connection turns out closed
            self._set(pycurl.FRESH_CONNECT, 1)
        if call.archive:
            self._set(pycurl.VERBOSE, 1)
            setopt(pycurl.DEBUGFUNCTION, self._overhear)
        setopt(pycurl.HTTPHEADER, lines)

    def _skip_checks(self) -> None:
        if self._trust.skips_check(self._call.url):
            self._set(pycurl.SSL_VERIFYPEER, 0)
            self._set(pycurl.SSL_VERIFYHOST, 0)
        if (proxy := self._proxy).startswith("https://") and self._trust.skips_check(proxy):
            self._set(pycurl.PROXY_SSL_VERIFYPEER, 0)
            self._set(pycurl.PROXY_SSL_VERIFYHOST, 0)

    def _set(self, option: int, value: str | bytes | int) -> None:
        """For an option that not every call sets, so that it is reset before the next."""
        self._plain = False
        self.curl.setopt(option, value)

    def _refuses(self, address: str, port: int) -> bool:
        call = self._call
        if (
            call.public_only
            and not call.proxy
            and is_private(address)
            and (call.is_direct or port != proxy_port(call.url))
        ):
            self._refused = address
            return True
        return False

    def _open_socket(self, _purpose: int, target: Any) -> socket.socket | int:
        if self._refuses(*target.addr[:2]):
            return pycurl.SOCKET_BAD
        try:
            opened = _Socket(target.family, target.socktype, target.protocol)
        except OSError as error:
            self._lacks_files |= error.errno in OUT_OF_FILES
            return pycurl.SOCKET_BAD
        self._is_new = True
        if self._proxy:
            self._to_proxy.append(opened)
        return opened

    @property
    def _proxy(self) -> str:
        call = self._call
        return call.proxy or ("" if call.is_direct else proxy_for(call.url))

    def _connected(self, address: str, _own_address: str, port: int, _own_port: int) -> int:
        if self._refuses(address, port):  # a connection from the pool opens no socket
            return pycurl.PREREQFUNC_ABORT
        if self._call.sent_at and not self._may_resend():
            return pycurl.PREREQFUNC_ABORT
        self._was_new, self._address = self._is_new, address
        self._call.sent_at = time.monotonic()
        self._lines.clear()  # those of a proxy's tunnel
        self._sent.clear()
        self._to_proxy.clear()
        return pycurl.PREREQFUNC_OK

    def _may_resend(self) -> bool:
        """libcurl sends again by itself if a kept connection dies, or HTTP/2 refuses a stream."""
        call = self._call
        if call.url.startswith("https"):
            if self._was_new or self._resent:
                self._downgrades.refused(call.url)
                return False
            self._downgrades.dropped(call.url)
        self._resent = True
        return not call.paced

    def _overhear(self, kind: int, data: bytes) -> None:
        if kind == pycurl.INFOTYPE_HEADER_OUT:
            self._sent.append(data)

    def _write(self, chunk: bytes) -> int | None:
        if self._headers is None:
            self._size_up(self._read_head())
        if self._is_cut:
            return 0
        self._size += len(chunk)
        self._last_chunk = time.monotonic()
        is_streamed = self._file and not self._call.raw  # a raw body may yet need decoding
        if not is_streamed or self._call.archive:
            self._chunks.append(chunk)
        if is_streamed and not self._write_to_file(chunk):
            return 0
        if listener := self._call.listener:
            self._is_cut = listener.on_bytes(chunk)
        return None if self._size <= self._room and not self._is_cut else 0

    def _write_to_file(self, chunk: bytes) -> bool:
        assert self._file
        try:
            self._file.write(chunk)
        except OSError as error:
            self._file.discard()
            self._disk_error = error
        return not self._disk_error

    def _size_up(self, headers: Headers) -> None:
        call = self._call
        if call.listener:
            self._is_cut = call.listener.on_headers(self._status, headers)
        is_unwanted = (
            call.wants_body and self._status < 300 and not call.wants_body(media_type(headers))
        )
        if is_unwanted and call.files:
            self._file = FileBody(call.files)
        elif is_unwanted:
            self._wanted = False
            if call.archive:  # as much as fits, whatever length it announces
                return
            self._room = _WORTH_READING
        length = headers.get("content-length", "")
        if not call.truncate and length.isdecimal() and float(length) > self._room:
            self._room = -1

    def _read_head(self) -> Headers:
        """The last block of headers. Earlier ones are informational, such as 103."""
        pairs: list[tuple[str, str]] = []
        between = True
        for line in b"".join(self._lines).decode("latin-1").split("\n"):
            if between and line[:5].upper() == "HTTP/":
                self._protocol, _, rest = line.partition(" ")
                code = rest.lstrip()[:3]
                self._status, pairs = int(code) if code.isdecimal() else 0, []
                between = False
            elif line.startswith((" ", "\t")) and pairs:
                pairs[-1] = pairs[-1][0], pairs[-1][1] + " " + line.strip(" \t\r")
            elif ":" in line:
                name, _, value = line.partition(":")
                pairs.append((name.rstrip(), value.strip(" \t\r")))
            else:
                between = True
        self._headers = Headers(pairs)
        return self._headers

    def result(self, code: int, message: str) -> Reply | Fault:
        result = self._result(code, message)
        if error := self._disk_error:
            raise OutputError(file_body.unwritable(self._call.files, error))
        if isinstance(result, Reply):
            result.file, result.is_cut = self._file, self._is_cut
            result.address, result.protocol = self._address, self._protocol
            result.proxy = self._call.proxy
        return result

    def _result(self, code: int, message: str) -> Reply | Fault:
        call = self._call
        if (headers := self._headers) is None:
            headers = self._read_head()
            if call.listener and not code:
                call.listener.on_headers(self._status, headers)
            if not code and all(line.strip() for line in self._lines):  # libcurl lets this pass
                code, message = pycurl.E_PARTIAL_FILE, "the reply ends within its headers"
        body = b"".join(self._chunks)
        exchange = self._exchange(body, headers, broken=bool(code)) if call.archive else None
        self._chunks.clear()
        self._lines.clear()
        self._sent.clear()
        if code in _HTTP2_ERRORS or (self._resent and self._status and self._was_http1()):
            self._downgrades.refused(call.url)
        cookies = None
        if "set-cookie" in headers:
            self._plain = False
            cookies = self.curl.getinfo_raw(pycurl.INFO_COOKIELIST)
        if self._refused and not call.sent_at:
            return _private(self._refused)
        if (self._status == 407 or not call.sent_at) and (local := self._local(code, message)):
            call.sent_at = None
            return local
        # The body of a redirect is never read, so it does not matter how that went.
        if not self._wanted or (code and self._status // 100 == 3 and "location" in headers):
            return Reply(self._status, headers, b"", cookies, exchange=exchange)
        if self._is_cut:
            return Reply(self._status, headers, body, cookies, exchange=exchange)
        if self._size > self._room and not call.truncate:
            return self._too_large()
        if code and self._size <= self._room:
            return self._fault(code, message, _coding(headers))
        if call.raw:
            if isinstance(decoded := self._decoded(body, _coding(headers)), Fault):
                return decoded
            body = decoded
            if self._file:
                self._write_to_file(body)
        body = b"" if self._file else body
        return Reply(self._status, headers, body[: call.max_size], cookies, exchange=exchange)

    def _was_http1(self) -> bool:
        version = self.curl.getinfo(pycurl.INFO_HTTP_VERSION)
        return self._call.url.startswith("https") and version == pycurl.CURL_HTTP_VERSION_1_1

    def _local(self, code: int, message: str) -> Fault | None:
        """The fault, if this machine or its proxy kept the request from its host."""
        call, proxy, kind = self._call, self._proxy, _KINDS.get(code, "protocol")
        if call.sent_at:  # a 407 from inside a tunnel is the host's own
            is_tunnel = call.url.startswith("https") or proxy.lower().startswith("socks")
            is_relayed = self.curl.getinfo(pycurl.USED_PROXY) and not is_tunnel
            trouble = local_causes.CREDENTIALS if is_relayed else None
        elif self._lacks_files or local_causes.is_out_of_files():
            return Fault("connect", NO_FILES, local=True)
        else:
            trouble = local_causes.proxy_trouble(
                self.curl, proxy, kind, code, message, self._to_proxy
            )
        if trouble is None:
            return None
        # libcurl may quote a malformed proxy, whose password has no sure place.
        why = re.sub(r"(?s)'.*@", "'", trouble)
        name = proxy.rpartition("@")[2]
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            why += f"; {ADVICE.format(name.rpartition(':')[0] or name)}"
        return Fault("connect", f"the proxy {name} cannot be used: {why}", local=True)

    def _exchange(self, body: bytes, headers: Headers, broken: bool) -> Exchange:
        call = self._call
        if call.raw and isinstance(plain := self._decoded(body, _coding(headers)), bytes):
            body = plain
        blocks = _BLANK_LINE.split(b"".join(self._lines))  # informational ones, and trailers
        heads = [block for block in blocks if block[:5].upper() == b"HTTP/"]
        return Exchange(
            b"".join(self._sent),
            heads[-1] if heads else b"",
            body[: call.max_size],
            truncated=broken or len(body) > call.max_size,
            address=self.curl.getinfo(pycurl.PRIMARY_IP) if not self._proxy else "",
        )

    def _decoded(self, body: bytes, coding: str) -> bytes | Fault:
        """The body of a raw call, which some servers compress whatever was asked for."""
        if "gzip" in coding and body.startswith(gunzip.MAGIC):
            plain = gunzip.gunzip(body, self._call.max_size)
            if plain is None:
                return Fault("protocol", "the body's gzip is damaged or cut short", self._status)
            fits = self._call.truncate or len(plain) <= self._call.max_size
            return plain if fits else self._too_large()
        if _COMPRESSIONS.search(coding) and _NOT_TEXT.match(body):
            return Fault("protocol", f"the body cannot be decoded as {coding}", self._status)
        return body

    def _too_large(self) -> Fault:
        why = f"the body is larger than --max-size ({self._call.max_size:,} bytes)"
        return Fault("too_large", why, self._status, final=True)

    def _fault(self, code: int, message: str, coding: str) -> Fault:
        call, kind = self._call, _KINDS.get(code, "protocol")
        if code == pycurl.E_ABORTED_BY_CALLBACK and call.sent_at:
            return Fault(
                "protocol", "the server dropped the request without a reply", blameless=True
            )
        status = self._status if call.sent_at and self._status >= 200 else None
        if kind == "too_large" or message.startswith("Too large response headers"):
            why = f"the headers are too large: {message or 'a line is over 100 kB'}"
            return Fault("too_large", why, status, final=True)
        if kind == "timeout" and time.monotonic() - self._last_chunk < call.timeout / 3:
            why = f"the body was still arriving after --timeout ({call.timeout:g} s)"
            return Fault(kind, why, status, final=True)
        if call.proxy and not call.sent_at:
            message += f" (through the proxy {proxy_name(call.proxy)})"
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            message += f"; {ADVICE.format(host_of(call.url))}"
        stray_bytes = code == pycurl.E_WRITE_ERROR and bool(coding)  # after the stream's end
        undecodable = stray_bytes or code == pycurl.E_BAD_CONTENT_ENCODING
        why = without_password(message) or f"libcurl's error {code}"
        return Fault(kind, why, status, undecodable=undecodable)


def _coding(headers: Headers) -> str:
    return ",".join(headers.get_all("content-encoding")).lower()


def _private(address: str) -> Fault:
    return Fault("private", f"{address} is a private address, which needs --allow-private")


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
