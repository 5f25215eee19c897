"""Finds Chromium, and runs it so that it has no network and cannot outlive this process."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from silkline.errors import BrowserError

# The headless shell comes first, as it takes less than half the CPU of a whole browser.
_NAMES = (
    *("chromium-headless-shell", "chrome-headless-shell", "headless_shell"),
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
MAX_HEAP, MAX_MEMORY = 512, 2048  # MB for a page's objects, and for all of one process
# Interception misses WebSockets, WebRTC, preconnects and more. These close what is left.
NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
UNWANTED_FEATURES = (
    "RenderDocument",  # a new frame for each page doubles its cost
    "ScriptStreaming",  # a script comes whole, and so is found already compiled
    *("BackForwardCache", "Prerender2", "MediaRouter", "Translate", "OptimizationHints"),
    "WebRtcHideLocalIpsWithMdns",  # which announces itself to the local network
)
_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--window-size=64,64",  # see `Tab.lay_out`
    f"--js-flags=--max-old-space-size={MAX_HEAP}",
    "--disable-gpu",
    "--enable-features=NetworkServiceInProcess2",  # it has nothing to do but keep cookies
    "--disable-dev-shm-usage",  # a container's is too small
    "--mute-audio",
    "--hide-scrollbars",
    "--block-new-web-contents",
    # Every tab is to run as if it were in front.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    # What a browser does of its own accord.
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-sync",
    "--password-store=basic",
    "--use-mock-keychain",
)
# Chromium reads descriptor 3 and writes 4, and exits when they close. The shell stays to clear up
# after it, which this process cannot do once it has been killed.
_SHELL = f"""
ulimit -c 0; ulimit -d {MAX_MEMORY << 10} 2>/dev/null
"$@" 3<&0 4<&0 </dev/null
rm -rf "$0"; kill -9 0
"""
_SECONDS_TO_EXIT = 1.0


def find(given: str | os.PathLike[str] | None) -> str:
    """The path of the program. Raises `BrowserError`."""
    if found := next(filter(None, map(shutil.which, [given] if given else _NAMES)), None):
        return os.fspath(found)
    if given:
        raise BrowserError(f"--browser {given} is not a program that can be run")
    raise BrowserError(
        "rendering needs Chromium or Chrome, and neither is on the PATH: install one, as by"
        " `apt install chromium-headless-shell`, or give its path with --browser"
    )


class Program:
    """A running Chromium, with a profile of its own. `socket` speaks DevTools."""

    def __init__(self, path: str) -> None:
        self._profile = tempfile.mkdtemp(prefix="silkline-browser-")
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        flags = [*_FLAGS, *NO_NETWORK, f"--user-data-dir={self._profile}"]
        flags.append(f"--disable-features={','.join(UNWANTED_FEATURES)}")
        if os.geteuid() == 0:  # Chromium has no sandbox for root, and will not start unless told
            flags.append("--no-sandbox")
        self.socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SHELL, self._profile, path, *flags],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                env=os.environ | {"XDG_CONFIG_HOME": self._profile},
                start_new_session=True,  # Ctrl-C is for the crawl, which lets pages finish
            )

    def last_words(self) -> str:
        """Why it did not start, as far as it has said."""
        said = os.pread(self._complaints.fileno(), 1 << 16, 0).decode(errors="replace")
        if "sandbox" in said.lower() and os.geteuid() != 0:
            return (
                "it has no sandbox here; allow unprivileged user namespaces,"
                " or install chromium-sandbox"
            )
        lines = [line for line in said.splitlines() if line.strip()]
        fatal = [line.partition("] ")[2] or line for line in lines if "FATAL" in line]
        return (fatal or lines or ["it does not answer as Chromium would"])[-1][:300]

    def end(self) -> None:
        """Once `socket` is closed. It blocks for a moment."""
        try:
            self._process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._complaints.close()
        shutil.rmtree(Path(self._profile), ignore_errors=True)
