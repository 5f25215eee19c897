"""A real nginx on loopback, for what the scripted site lacks: TLS, HTTP/2 and gzip."""

import json
import socket
import subprocess

import trustme

from support.programs import require
from support.site import reserve_port
from support.waiting import wait_until

ADDRESS = "127.0.0.1"

# One process: it keeps the user who started it, and one signal ends it.
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    types { text/html html; text/plain txt; }
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    log_format hits escape=json
        '{"path": "$request_uri", "status": $status, "protocol": "$server_protocol",'
        '"cache": "$http_cache_control",'
        '"connection": $connection, "encoding": "$sent_http_content_encoding"}';
    access_log access.log hits;
    server {
        root pages;
        %s
    }
}
"""


class Nginx:
    """Serves `pages`, a mapping of path to text, from `directory`.

    With `tls`, the certificate is for `certified_name` and `ca_file` holds its issuer.
    `rules` are more lines for its `server` block.
    """

    def __init__(
        self,
        directory,
        pages,
        *,
        tls=False,
        http2=False,
        gzip=False,
        certified_name=ADDRESS,
        rules="",
    ):
        program = require("nginx")
        self._directory = directory
        self._scheme = "https" if tls else "http"
        self._reservation = reserve_port(ADDRESS)
        self.port = self._reservation.getsockname()[1]
        self.ca_file = directory / "ca.pem"

        for path, text in pages.items():
            file = directory / ("pages" + path + ("index.html" if path.endswith("/") else ""))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")

        server = [f"listen {ADDRESS}:{self.port} {'ssl' * tls} {'http2' * http2};", rules]
        if tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(self.ca_file)
            certificate = authority.issue_cert(certified_name)
            certificate.private_key_and_cert_chain_pem.write_to_path(directory / "server.pem")
            server.append("ssl_certificate server.pem; ssl_certificate_key server.pem;")
        if gzip:
            server.append("gzip on; gzip_min_length 1;")
        (directory / "nginx.conf").write_text(CONFIG % "\n".join(server))

        command = [program, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        try:
            wait_until(self._listening, "nginx to listen")
        except BaseException:
            self.close()
            raise

    def url(self, path="/"):
        return f"{self._scheme}://{ADDRESS}:{self.port}{path}"

    def hits(self):
        """The access log. nginx logs after it replies, so `close()` first to be sure of all."""
        lines = (self._directory / "access.log").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def close(self):
        self._process.terminate()
        self._process.wait()
        self._reservation.close()

    def _listening(self):
        assert self._process.poll() is None, "nginx did not start; see its standard error"
        with socket.socket() as probe:
            return probe.connect_ex((ADDRESS, self.port)) == 0
