"""What a callback and an errback are given."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from silkline.errors import PageLimitError, UsageError
from silkline.extract import document, element, forms, links, references
from silkline.extract.content.choice import Choice
from silkline.extract.routes import Routes
from silkline.extract.text import title
from silkline.rules import media, urls
from silkline.rules.directives import directives
from silkline.rules.headers import Headers, media_type
from silkline.spider.download import Download, download_of
from silkline.spider.request import Callback, Request

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

    # These take a tenth of the start-up, and many crawls need none of them.
    from silkline.extract.content.page import PageContent
    from silkline.extract.content.text_file import TextContent
    from silkline.fetch.file_body import FileBody


class Response:
    """A fetched page.

    `url` is where it was found, after any redirects. `status`, `headers` and the bytes of `body`
    are the reply's; `headers` ignores case, and `headers.get_all(name)` gives repeats. `depth` is
    the number of clicks from a seed, and `home` is the URL that the seed led to.
    """

    referrer: str | None = None
    """The page that led here."""
    redirects: Sequence[tuple[str, int]] = ()
    """Each URL that redirected on the way, and its status."""
    attempts: int = 1
    """How often the request was sent."""
    seconds: float = 0.0
    """How long the last attempt took."""
    rendered: bool = False
    """Whether `body` is the page as a browser had it once its scripts had run."""
    calls: "Sequence[Response]" = ()
    """The replies to a rendered page's own data calls, such as its JSON, in the order asked."""
    script_results: Sequence[Any] = ()
    """The value of each `Script` among the request's steps."""
    remembered: bool = False
    """Whether it is the copy that an earlier run kept, under `--incremental`."""
    failure: "Failure | None" = None
    """What went wrong with the page, if it failed and that copy stands in for it."""
    cached: bool = False
    """Whether it was had without asking the site."""
    address: str = ""
    """The IP address that it came from, which may be a proxy's."""
    protocol: str = ""
    """Such as `HTTP/1.1` or `HTTP/2`."""
    sent: Request | None = None
    """The request as `before_send` left it, if the spider has hooks."""
    _file: "FileBody | None" = None  # in place of `body`
    _keeps_routes = False
    # The built-in spiders set this from `--content` and the like, and read `_content`.
    _choice = Choice()
    _token = "*"  # and this to the name that robots.txt knows them by

    def __init__(
        self,
        url: str,
        body: bytes | str = b"",
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        request: Request | Callable[[], Request] | None = None,
        depth: int = 0,
        home: str | None = None,
        is_known: Callable[[str, int], bool] | None = None,
    ) -> None:
        self.url = url
        self.status = status
        self.headers = (
            headers
            if type(headers) is Headers
            else Headers((k, str(v)) for k, v in (headers or {}).items())
        )
        self.body = self._encoded(body) if isinstance(body, str) else body
        self.depth = depth
        self.home = home or url
        self._request = request
        self._is_known = is_known
        self._fetched_at = time.time()

    def _encoded(self, text: str) -> bytes:
        kind = f"{media_type(self.headers) or 'text/html'}; charset=utf-8"
        others = (pair for pair in self.headers.pairs if pair[0] != "content-type")
        self.headers = Headers([*others, ("content-type", kind)])
        return text.encode()

    def replace(
        self,
        *,
        body: bytes | str | None = None,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> "Response":
        """Another response for `after_reply` to return. A body that is text is sent on as UTF-8."""
        return Response(
            self.url,
            self.body if body is None else body,
            status=status or self.status,
            headers=self.headers if headers is None else headers,
            request=self.request,
        )

    @property
    def fetched_at(self) -> datetime:
        """When the site last gave the page or said that it had not changed, to the second."""
        return datetime.fromtimestamp(int(self._fetched_at), UTC)

    @cached_property
    def request(self) -> Request:
        """What was asked for, before any redirects."""
        found = self._request or Request(self.url)
        return found if isinstance(found, Request) else found()

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        return html_to_unicode(self.headers.get("content-type"), self.body, url=self.url)

    @property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return self._decoded[1]

    @property
    def encoding(self) -> str:
        """The charset that `text` was decoded with."""
        return self._decoded[0]

    def json(self) -> Any:
        """The body, read as JSON."""
        with suppress(ValueError, msgspec.DecodeError):
            return msgspec.json.decode(self.body)
        try:  # slower, but it takes other encodings, NaN and lone surrogates
            return json.loads(self.text)
        except ValueError as error:
            raise ValueError(f"{self.url} is not JSON ({error}): {self.text[:60]!r}") from None

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """The page as a browser parses it, from selectolax. Faster than `css`, but plainer."""
        encoding, text = self._decoded
        intact = encoding == "utf-8" and "\ufffd" not in text and self.body[:1] != b"\xef"
        is_xhtml = media.XHTML in self.headers.get("content-type", "").lower()
        return document.parse(text, self.body if intact else None, xhtml=is_xhtml)

    @cached_property
    def _title(self) -> str | None:
        return title(self.tree)

    def _media_type(self) -> str:
        stated = media_type(self.headers)
        if stated in media.UNTYPED and media.looks_like_html(self.text):
            return "text/html"
        return media.likely_type(stated, self.url)

    @cached_property
    def _content(self) -> "PageContent | TextContent":
        from silkline.extract.content import page, text_file

        kind = self._media_type()
        if kind == media.PDF:
            raise UsageError(f"{self.url} is a PDF, which only crawl and fetch read, with --types")
        if kind in media.TEXT:
            return text_file.TextContent(
                self.text, kind == media.MARKDOWN, self._choice.plain_links
            )
        return page.PageContent(self.tree, self.url, self.base_url, self.encoding, self._choice)

    @property
    def main_text(self) -> str:
        """The page's content without menus, teasers or comments, as in the field `text`."""
        return self._content.text

    @property
    def markdown(self) -> str:
        """The same content as Markdown."""
        return self._content.markdown

    @cached_property
    def metadata(self) -> dict[str, str | None]:
        """`title`, `description`, `language`, `canonical`, `author`, `published` and `modified`."""
        from silkline.extract.metadata import summary

        return summary.read(self.tree, self.base_url)

    @cached_property
    def structured(self) -> dict[str, Any]:
        """The page's `json_ld`, `microdata` and `open_graph`."""
        from silkline.extract.metadata import structured

        return structured.read(self.tree, self.urljoin)

    def script_json(self, name: str) -> Any:
        """The JSON that a script holds, or None if there is no such script.

        `name` is the script's id, such as `__NEXT_DATA__`, a variable that it assigns, or a CSS
        query. Raises ValueError if what is there is not JSON.
        """
        from silkline.extract.metadata import script_data

        return script_data.read(self.tree, name)

    @cached_property
    def selector(self) -> "Selector":
        """The whole page, for parsel."""
        from parsel import Selector

        kind = self.headers.get("content-type", "").partition(";")[0].strip()
        is_xml = kind.endswith(("/xml", "+xml")) and "html" not in kind
        # lxml would leave what a component is given beside its slots.
        has_shadows = self.rendered and not is_xml and "shadowrootmode=" in self.text
        text = (has_shadows and self.tree.html) or self.text
        selector = Selector(text, type="xml" if is_xml else "html", base_url=self.url)
        if element.is_cut_short(selector.root):
            raise PageLimitError("the page nests too many elements for css() and xpath()")
        return selector

    def css(self, query: str) -> "SelectorList[Selector]":
        """Select as in Scrapy, with `::text` and `::attr(name)`."""
        return self.selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":
        """Select as in Scrapy. `variables` fill in each `$name`."""
        return self.selector.xpath(query, **variables)

    def text_of(self, target: "str | Selector | SelectorList[Selector]") -> str | None:
        """The whole text of the first element that a CSS query selects, or of a selected one.

        None if there is none. Inner tags are dropped, blocks go on lines of their own,
        and `<pre>` keeps its layout.
        """
        found = self.css(target) if isinstance(target, str) else target
        first = (found[0] if found else None) if isinstance(found, list) else found
        return None if first is None else element.whole_text(first.root)

    def texts_of(self, query: str) -> list[str]:
        """`text_of` for every element that a CSS query selects."""
        return [element.whole_text(each.root) for each in self.css(query)]

    @cached_property
    def base_url(self) -> str:
        """What relative links start from: the page's `<base>`, or else its URL."""
        if "_links" in vars(self):  # which has found any
            return self._links.base or self.url
        return links.base_url(self.tree, self.url) if "<base" in self.text.lower() else self.url

    def urljoin(self, link: str) -> str:
        """The absolute URL of a link on this page. Raises ValueError if it is malformed."""
        return self._resolver.whole(link)

    @cached_property
    def _resolver(self) -> links.Resolver:
        return links.Resolver(self.base_url, self.encoding)

    @cached_property
    def _links(self) -> links.Links:
        refresh = self.headers.get("refresh")
        route_of = self._route_of if self._keeps_routes else None
        return links.find_links(self.tree, self.url, self.encoding, refresh, route_of)

    @cached_property
    def _references(self) -> list[references.Reference]:
        return [*references.links(self.tree, self._resolver)]

    @cached_property
    def _directives(self) -> set[str]:
        """What the page says to this robot, such as `noindex`."""
        return directives(self.metas, self.headers.get_all("x-robots-tag"), self._token)

    def _route_of(self, href: str) -> str:
        return self._routes.of(href)

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self.tree)

    def links(self, *, new: bool = False) -> list[str]:
        """The page's http and https links: absolute, without fragments, each once.

        They come from `a`, `area`, frames and a refresh. Where pages may be rendered, a link keeps
        a fragment that is a route, such as `#/guide`.

        `new=True` leaves out links that this worker knows to be queued, which is much quicker
        than yielding them for the store to drop.
        """
        if new and (is_known := self._is_known):
            depth = self.depth + 1
            return [url for url in self._links.urls if not is_known(url, depth)]
        return list(self._links.urls)

    def is_queued(self, url: str) -> bool:
        """Whether this worker knows that a plain request for a link would be dropped as seen."""
        return bool(self._is_known and self._is_known(url, self.depth + 1))

    @property
    def bad_links(self) -> list[str]:
        """The page's links that are not URLs at all."""
        return self._links.malformed

    @property
    def metas(self) -> list[tuple[str, str]]:
        """The name and content of each `<meta name>`."""
        return self._links.metas

    def follow(
        self, link: "str | Selector", callback: Callback | None = None, **options: Any
    ) -> Request:
        """A request for a link: a URL, relative or not, or a selected `<a>` or attribute.

        `options` are those of `Request`.
        """
        href = _href(link)
        if href is None:
            raise UsageError(f"there is no link to follow in {link!r}")
        try:
            url = self._resolver.without_fragment(href)
            if urls.route_of(href) and (self._keeps_routes or options.get("render")):
                url += self._route_of(href)
            return Request(url, callback, **options)
        except UsageError:
            raise
        except ValueError:  # the site's mistake: the engine lists it, and the callback goes on
            return Request(href, callback, **options)

    def follow_all(
        self,
        links: "Iterable[str | Selector] | None" = None,
        callback: Callback | None = None,
        *,
        css: str | None = None,
        xpath: str | None = None,
        **options: Any,
    ) -> list[Request]:
        """Requests for `links`, or for what `css` or `xpath` selects, or for every link."""
        if isinstance(links, str):
            raise UsageError(f"follow_all takes a list of links; did you mean css={links!r}?")
        if links is None:
            links = self.css(css) if css else self.xpath(xpath) if xpath else self.links()
        hrefs = (href for link in links if (href := _href(link)) is not None)
        return [self.follow(href, callback, **options) for href in hrefs]

    def download(
        self, link: "str | Selector | SelectorList[Selector] | None", **options: Any
    ) -> Download | None:
        """A file for an item to hold, or None if there is no such link. It needs `--files`.

        `link` is a CSS query, a URL, or a selected element or attribute. A lazy image gives its
        real source. `options` are the `headers`, `cookies`, `cookie_jar`, `proxy`, `timeout`,
        `max_size`, `retries` and `max_age` of `Request`.
        """
        from silkline.extract import file_links

        if not (address := file_links.address_of(link, self.css, self.text)):
            return None
        with suppress(ValueError):  # the site's mistake, which the item will hold as an error
            address = self._resolver.without_fragment(address)
        return download_of(address, options)

    def submit(
        self,
        selector: str = "form",
        data: Mapping[str, Any] | None = None,
        callback: Callback | None = None,
        *,
        click: str | None = None,
        **options: Any,
    ) -> Request:
        """The request that submits a form, with its hidden fields and other defaults.

        `selector` picks the form, or anything in it. `data` sets fields: None leaves one out, and a
        list repeats it. `click` picks a submit button other than the first. `options` are those of
        `Request`. Files cannot be attached.
        """
        where = {"url": self.url, "base": self.base_url, "encoding": self.encoding}
        form = forms.submit(self.tree, selector, data or {}, click, **where)
        headers = {}
        if form.content_type:
            headers = {"Content-Type": form.content_type, "Origin": urls.origin_of(self.url)}
        options["headers"] = headers | dict(options.get("headers") or {})
        return Request(form.url, callback, method=form.method, body=form.body, **options)

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"


def _href(link: Any) -> str | None:
    if isinstance(link, list):  # as from `response.css("a.next")`
        link = link[0] if link else None
    root = getattr(link, "root", link)
    return root if root is None or isinstance(root, str) else root.get("href", root.get("src"))


@dataclass(frozen=True, kw_only=True)
class Failure:
    """What an errback gets: a request that did not reach its callback, or whose callback raised."""

    kind: str
    """As `silkline failures` lists it, such as `http`, `timeout` or `robots`."""
    message: str
    """The cause, in words."""
    request: Request
    """What was asked for, before any redirects."""
    attempts: int = 0
    """How often it was sent."""
    status: int | None = None
    """Of the last reply, if its headers came."""
    response: Response | None = None
    """The last reply, if all of it came."""
    error: BaseException | None = None
    """What the callback raised."""
    skipped: bool = False
    """Whether it was left out on purpose."""
    exhausted: bool = False
    """Whether it was tried as often as it could be."""
    sent: Request | None = None
    """The request as `before_send` left it, if the spider has hooks."""
