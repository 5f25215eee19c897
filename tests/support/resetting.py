"""An HTTPS site that offers HTTP/2, resets its streams, and answers properly over HTTP/1.1."""

import contextlib
import ssl
import struct

import trustme

from support.site import Site

REFUSED_STREAM, HTTP_1_1_REQUIRED = 0x7, 0xD
_HEADERS, _RST_STREAM, _SETTINGS, _GOAWAY = 1, 3, 4, 7
_ACK, _WHOLE_REPLY = 0x1, 0x5
_STATUS_404 = b"\x8d"
_PREFACE = 24


def _frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


class ResettingSite(Site):
    """The first `spared` streams get a 404, as robots.txt may. `resets` counts the others.

    With `goaway`, it ends the connection and not only the stream.
    """

    def __init__(self, routes, code, ca_file, *, spared=0, goaway=False):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(ca_file)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self._tls)
        self._tls.set_alpn_protocols(["h2", "http/1.1"])
        self._code, self._spared, self._goaway = code.to_bytes(4), spared, goaway
        self.resets = 0
        super().__init__(routes)

    def url(self, path="/"):
        return super().url(path).replace("http", "https", 1)

    def _serve(self, connection, client_port):
        with contextlib.suppress(OSError), self._tls.wrap_socket(connection, True) as secure:
            if secure.selected_alpn_protocol() == "h2":
                self._serve_http2(secure)
            else:
                super()._serve(secure, client_port)

    def _serve_http2(self, connection):
        with connection.makefile("rb") as stream:
            stream.read(_PREFACE)
            connection.sendall(_frame(_SETTINGS, 0, 0))
            while len(head := stream.read(9)) == 9:
                kind, flags, number = struct.unpack(">BBI", head[3:])
                stream.read(int.from_bytes(head[:3]))
                if kind == _SETTINGS and not flags & _ACK:
                    connection.sendall(_frame(_SETTINGS, _ACK, 0))
                elif kind == _HEADERS:
                    connection.sendall(self._answer_stream(number))

    def _answer_stream(self, number):
        if self._spared:
            self._spared -= 1
            return _frame(_HEADERS, _WHOLE_REPLY, number, _STATUS_404)
        self.resets += 1
        if self._goaway:
            return _frame(_GOAWAY, 0, 0, bytes(4) + self._code)
        return _frame(_RST_STREAM, 0, number, self._code)
