"""Who is asking, and which origins the user has named and so trusts with headers."""

from collections.abc import Iterable

from silkline import __version__
from silkline.errors import UsageError
from silkline.options.settings import Settings
from silkline.rules import urls
from silkline.rules.job import Job

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


_NAMED_HOSTS = 100_000


def user_agent(settings: Settings) -> str:
    given = (value for name, value in settings.headers.items() if name.lower() == "user-agent")
    agent = next(given, settings.user_agent) or f"silkline/{__version__}"
    return f"{agent} (+{settings.contact})" if settings.contact else agent


class Identity:
    """`seeds` are those known beforehand; `whole` says that there are no others."""

    def __init__(self, settings: Settings, seeds: Iterable[str], whole: bool) -> None:
        self._private = {name.title(): value for name, value in settings.headers.items()}
        self._private.pop("User-Agent", None)
        self.user_agent = user_agent(settings)
        self._hosts: set[str] = set()
        self.domains: tuple[str, ...] = ()  # named whole, each as `.example.com`
        self._public = {"User-Agent": self.user_agent, "Accept": _ACCEPT}
        self._origins: set[str] = set()
        self._whole = whole
        self.credentials: dict[str, str] = {}
        self._unnamed: str | None = None
        for seed in seeds:
            self._origins.add(urls.origin_of(seed))
            self.name_host(urls.host_of(seed))
            self._take_credentials(seed)
        for text in settings.auth:
            self._read_auth(text)

    def _take_credentials(self, url: str) -> None:
        if authorization := urls.split_credentials(url)[1]:
            self.credentials[urls.origin_of(url)] = authorization

    def _read_auth(self, text: str) -> None:
        if urls.is_web(text):
            scheme, _, rest = text.partition("://")
            pair, _, host = rest.rpartition("@")
            origin = urls.origin_of(urls.seed_url(f"{scheme}://{host}"))
            self.credentials[origin] = urls.basic_auth(pair.encode())
        else:
            self._unnamed = urls.basic_auth(text.encode())
            for origin in list(self._origins):
                self.meet_seed(origin)

    def meet_seed(self, origin: str) -> None:
        """Refuses credentials that name no origin as soon as seeds show a second one."""
        if self._unnamed:
            self._origins.add(origin)
            if len(self._origins) > 1:
                raise UsageError(
                    "the seeds have several origins, so --auth must name its own:"
                    " --auth https://USER:PASSWORD@HOST"
                )

    def name_host(self, host: str) -> None:
        if len(self._hosts) < _NAMED_HOSTS:
            self._hosts.add(host.removeprefix("www."))

    def is_named(self, host: str, job: Job) -> bool:
        """Whether the user named a host, which lets it be at a private address."""
        host = host.removeprefix("www.")
        its_seed = urls.host_of(job.seed).removeprefix("www.")
        named = host in self._hosts or f".{host}".endswith(self.domains)
        return named or (host == its_seed and not job.fed)

    def headers(self, job: Job, origin: str) -> dict[str, str]:
        """For a request to `origin` that is made for `job`, without the job's own headers."""
        if not (self._private or self.credentials or self._unnamed):
            return self._public
        headers = dict(self._public)
        its_seed = not (self._whole or job.fed) and origin == urls.origin_of(job.seed)
        if its_seed or origin in self._origins:
            headers |= self._private
            if self._unnamed:
                headers["Authorization"] = self._unnamed
        if origin in self.credentials:
            headers["Authorization"] = self.credentials[origin]
        return headers


def referrer(source: str, url: str) -> str | None:
    """The Referer header as browsers send it: other origins get the origin alone, or nothing."""
    origin = urls.origin_of(source)
    if url.startswith(origin + "/"):
        return source if len(source) <= 4096 else origin + "/"
    return None if source.startswith("https") and not url.startswith("https") else origin + "/"
