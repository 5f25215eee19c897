"""Real HTTP and SOCKS5 proxies on loopback. They connect to 127.0.0.1 and nowhere else."""

import base64
import contextlib
import http.client
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class _Proxy(socketserver.ThreadingTCPServer):
    """`asked` has the host and port of each connection that it was asked to make."""

    daemon_threads = True
    request_queue_size = 128
    scheme = ""

    def __init__(self, credentials=None):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.credentials = credentials
        self.asked = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def url(self, credentials=None):
        user = credentials or self.credentials
        return f"{self.scheme}://{f'{user}@' if user else ''}127.0.0.1:{self.server_address[1]}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        # Unbuffered, so that what follows the handshake is left for the relay.
        with contextlib.suppress(OSError, ValueError), request.makefile("rb", 0) as stream:
            self.serve(request, stream)

    def serve(self, client, stream):
        raise NotImplementedError


class HttpProxy(_Proxy):
    """Forwards one plain request on each connection."""

    scheme = "http"

    def serve(self, client, stream):
        method, target, _ = stream.readline().decode().split()
        headers = http.client.parse_headers(stream)
        wanted = (
            self.credentials and f"Basic {base64.b64encode(self.credentials.encode()).decode()}"
        )
        if wanted and headers["Proxy-Authorization"] != wanted:
            client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        url = urlsplit(target)
        lines = [f"{method} {url.path}{url.query and '?'}{url.query} HTTP/1.1", "Connection: close"]
        lines += [f"{k}: {v}" for k, v in headers.items() if not k.lower().startswith("proxy-")]
        head = "\r\n".join([*lines, "", ""]).encode()
        self.asked.append((url.hostname, url.port))
        with socket.create_connection(("127.0.0.1", url.port)) as server:
            length = int(headers.get("Content-Length", 0))
            server.sendall(head + (client.recv(length, socket.MSG_WAITALL) if length else b""))
            with server.makefile("rb") as reply:
                client.sendall(reply.readline() + b"Connection: close\r\n" + reply.read())


class SocksProxy(_Proxy):
    """SOCKS5 by RFC 1928, with the passwords of RFC 1929."""

    scheme = "socks5h"

    def serve(self, client, stream):
        def read(size):
            return client.recv(size, socket.MSG_WAITALL)

        def counted():
            return read(int.from_bytes(read(1)))

        read(1)
        counted()
        client.sendall(b"\5\2" if self.credentials else b"\5\0")
        if self.credentials:
            read(1)
            accepted = b":".join([counted(), counted()]).decode() == self.credentials
            client.sendall(b"\1\0" if accepted else b"\1\1")
            if not accepted:
                return
        by_name = read(4).endswith(b"\3")
        host = counted().decode() if by_name else socket.inet_ntoa(read(4))
        port = int.from_bytes(read(2))
        self.asked.append((host, port))
        with socket.create_connection(("127.0.0.1", port)) as server:
            client.sendall(b"\5\0\0\1" + bytes(6))
            _relay(client, server)


def _relay(client, server):
    other = {client: server, server: client}
    while True:
        for ready in select.select(list(other), [], [])[0]:
            if not (data := ready.recv(65536)):
                return
            other[ready].sendall(data)
