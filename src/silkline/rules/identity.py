"""Who is asking, and which origins the user has named and so trusts with headers."""

from collections.abc import Iterable, Mapping
from typing import Any

from silkline import __version__
from silkline.errors import UsageError
from silkline.options.settings import Settings
from silkline.rules import redirects, urls
from silkline.rules.job import Job

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
NO_SECRET = {"accept", "accept-language", "content-type", "referer", "user-agent"}
_MOST_NAMED = 100_000  # hosts or origins that are remembered


def user_agent(settings: Settings) -> str:
    given = (value for name, value in settings.headers.items() if name.lower() == "user-agent")
    agent = next(given, settings.user_agent) or f"silkline/{__version__}"
    return f"{agent} (+{settings.contact})" if settings.contact else agent


class Identity:
    """`seeds` are those known beforehand; `is_complete` says that there are no others."""

    def __init__(self, settings: Settings, seeds: Iterable[str], is_complete: bool) -> None:
        self.user_agent = user_agent(settings)
        self.domains: tuple[str, ...] = ()  # named whole, each as `.example.com`
        self.credentials: dict[str, str] = {}  # by the origin that they name
        self._auth: str | None = None  # from an --auth that names no origin
        self._public = {"User-Agent": self.user_agent, "Accept": _ACCEPT}
        self._private = {name.title(): value for name, value in settings.headers.items()}
        self._private.pop("User-Agent", None)
        self._of_hosts = {name: _headers_of(own) for name, own in settings.hosts.items()}
        given = [self._private, *self._of_hosts.values()]
        self.cookie_headers = {each["Cookie"] for each in given if "Cookie" in each}
        self.private_names = {name.lower() for each in given for name in each} - NO_SECRET
        self._is_complete = is_complete
        self._hosts: set[str] = set()
        self._origins: set[str] = set()  # of the seeds that are known beforehand
        self._later_origins: set[str] = set()  # of the others, as far as this worker has met them
        for seed in seeds:
            self._origins.add(urls.origin_of(seed))
            self.name_host(urls.host_of(seed))
            self._take_credentials(seed)
        for name in settings.hosts:
            self.name_host(urls.host_of(f"http://{name}/"))
        for text in settings.auth:
            self._read_auth(text)
        self._refuse_ambiguous_auth()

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
            self._auth = urls.basic_auth(text.encode())

    def _refuse_ambiguous_auth(self) -> None:
        if self._auth and len(self._origins) + len(self._later_origins) > 1:
            raise UsageError(
                "the seeds have several origins, so --auth must name its own:"
                " --auth https://USER:PASSWORD@HOST"
            )

    @property
    def knows_a_seed(self) -> bool:
        """Whether any seed was known beforehand."""
        return bool(self._origins)

    def is_undecided(self, origin: str) -> bool:
        """Whether it would matter, and be news, that a seed is on this origin."""
        matters = (self._private or self._auth) and not self._is_complete
        return bool(matters) and origin not in self._origins and origin not in self._later_origins

    def meet_seed(self, origin: str) -> bool:
        """Take note of the origin of a seed that is read later, and say whether it was news."""
        if is_news := self.is_undecided(origin) and len(self._later_origins) < _MOST_NAMED:
            self._later_origins.add(origin)
        self._refuse_ambiguous_auth()
        return is_news

    def name_host(self, host: str) -> None:
        if len(self._hosts) < _MOST_NAMED:
            self._hosts.add(host.removeprefix("www."))

    def is_named(self, host: str, job: Job) -> bool:
        """Whether the user named a host, which lets it be at a private address."""
        host = host.removeprefix("www.")
        its_seed = urls.host_of(job.seed).removeprefix("www.")
        named = host in self._hosts or f".{host}".endswith(self.domains)
        return named or (host == its_seed and not job.from_redis)

    def names_origin(self, origin: str) -> bool:
        """Stricter than `is_named`, for scripts, which could otherwise post to any port."""
        is_a_seeds = origin in self._origins or origin in self._later_origins
        is_in_domain = f".{urls.host_of(origin + '/')}".endswith(self.domains)
        return is_a_seeds or is_in_domain or origin in self.credentials

    @property
    def public_headers(self) -> dict[str, str]:
        return self._public

    def headers(self, job: Job, origin: str) -> dict[str, str]:
        """For a request to `origin` that is made for `job`, without the job's own headers."""
        headers = self._by_seeds(job, origin)
        return headers | self._by_host(origin) if self._of_hosts else headers

    def _by_host(self, origin: str) -> dict[str, str]:
        """A link to http does not put in the clear what the seeds send only over https."""
        with_port, host = urls.names_of(origin + "/")
        is_downgrade = origin not in self._origins and f"https://{host}" in self._origins
        if is_downgrade and origin.startswith("http:") and with_port not in self._of_hosts:
            return {}
        return self._of_hosts.get(host, {}) | self._of_hosts.get(with_port, {})

    def _by_seeds(self, job: Job, origin: str) -> dict[str, str]:
        if not (self._private or self.credentials or self._auth):
            return self._public
        headers = self._headers_at(origin, job)
        if (
            job.home
            and origin == urls.origin_of(job.home)
            and redirects.is_upgrade(job.seed, job.home)
        ):
            of_its_seed = self._headers_at(urls.origin_of(job.seed), job)
            return redirects.headers_for(job.home, job.seed, of_its_seed) | (
                {} if headers == self._public else headers
            )
        return headers

    def _headers_at(self, origin: str, job: Job) -> dict[str, str]:
        headers = dict(self._public)
        if origin in self._origins or self._is_its_seeds(origin, job):
            headers |= self._private
            if self._auth:
                headers["Authorization"] = self._auth
        if origin in self.credentials:
            headers["Authorization"] = self.credentials[origin]
        return headers

    def _is_its_seeds(self, origin: str, job: Job) -> bool:
        if self._is_complete or origin != urls.origin_of(job.seed):
            return False
        return origin in self._later_origins or not (job.added or job.from_redis)


def _headers_of(own: Mapping[str, Any]) -> dict[str, str]:
    """For one of the setting `hosts`."""
    headers = {name.title(): value for name, value in own.get("headers", {}).items()}
    return headers | (
        {"Authorization": urls.basic_auth(own["auth"].encode())} if "auth" in own else {}
    )


def referrer(source: str, url: str) -> str | None:
    """The Referer header as browsers send it: other origins get the origin alone, or nothing."""
    origin, source = urls.origin_of(source), source.partition("#")[0]
    if url.startswith(origin + "/"):
        return source if len(source) <= 4096 else origin + "/"
    return None if source.startswith("https") and not url.startswith("https") else origin + "/"
