"""Whose certificates are accepted: the system's authorities, `--ca-file`, `--insecure` hosts."""

import os
import re
import tempfile
from pathlib import Path
from typing import IO

from silkline.errors import UsageError
from silkline.options.settings import Settings
from silkline.rules import urls

ADVICE = "--ca-file FILE trusts your own authority, and --insecure {} skips the check"
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_LARGEST = 10 << 20


class Trust:
    """`bundle` is the file of authorities. A `--ca-file` that has none raises `UsageError`."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._insecure = frozenset(settings.insecure if settings else ())
        self.has_exceptions = bool(self._insecure)
        self._joined: IO[bytes] | None = None
        self.bundle = os.environ.get("SSL_CERT_FILE") or os.environ.get("CURL_CA_BUNDLE")
        if settings and settings.ca_file:
            self._add(Path(settings.ca_file))

    def _add(self, path: Path) -> None:
        """libcurl takes one file, so this one is joined with the system's."""
        import ssl

        try:
            with path.open("rb") as file:
                data = file.read(_LARGEST)
            # Windows saves a certificate as DER, and PowerShell saves text as UTF-16.
            own = "\n".join(_PEM.findall(data.replace(b"\0", b"").decode("latin-1")))
            own = own or ssl.DER_cert_to_PEM_cert(data)
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=own)
            usual = self.bundle or ssl.get_default_verify_paths().cafile
            self._joined = tempfile.NamedTemporaryFile(prefix="silkline-", suffix=".pem")  # noqa: SIM115
            self._joined.write(
                b"%b\n%b\n" % (Path(usual).read_bytes() if usual else b"", own.encode())
            )
            self._joined.flush()
        except (OSError, TypeError, ValueError) as error:
            is_of_the_file = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
            why = getattr(error, "strerror", "") if is_of_the_file else "it holds no certificate"
            raise UsageError(f"cannot use {path} as --ca-file: {why}") from None
        self.bundle = self._joined.name

    def skips_check(self, url: str) -> bool:
        """For a page's URL, or a proxy's."""
        return not self._insecure.isdisjoint(urls.names_of(url + "/"))

    def close(self) -> None:
        if self._joined:
            self._joined.close()
