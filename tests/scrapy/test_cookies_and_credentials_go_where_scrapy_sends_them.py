import json

import pytest
from w3lib.http import basic_auth_header

import scrapy
from silkline.errors import UsageError
from support.proxies import HttpProxy
from support.site import Reply, redirect


def answer(hit):
    action, _, value = hit.path[1:].partition("/")
    if action == "set":
        return Reply(302, {"Set-Cookie": f"session={value}; Path=/", "Location": "/show"})
    return Reply(body="; ".join(sorted((hit.headers["Cookie"] or "").split("; "))))


def test_each_jar_keeps_its_own_cookies(both, site, spider_file):
    site.fallback = answer
    file = spider_file("""
        STEPS = [
            ("/set/main", {}, None),
            ("/set/one", {"cookiejar": 1}, None),
            ("/show", {"cookiejar": 2}, {"given": 2}),
            ("/show", {"cookiejar": 2}, None),
            ("/show", {"cookiejar": 1}, [{"name": "deep", "value": "x", "path": "/deep"}]),
            ("/deep/show", {"cookiejar": 1}, None),
            ("/set/unkept", {"dont_merge_cookies": True}, None),
            ("/show", {"cookiejar": None}, None),
            ("/show", {}, {"session": "replaced"}),
            ("/show", {}, None),
        ]

        class Jars(Recorded):
            name = "jars"

            async def start(self):
                yield self.ask(0)

            def ask(self, step):
                path, meta, cookies = STEPS[step]
                return Request(
                    SITE + path, meta=meta, cookies=cookies, dont_filter=True,
                    cb_kwargs={"step": step},
                )

            def parse(self, response, step):
                yield {"step": step, "sent": response.text}
                if step + 1 < len(STEPS):
                    yield self.ask(step + 1)
    """)
    _, ours = both(file)
    assert {"step": 5, "sent": "deep=x; session=one"} in ours.items


class Showing(scrapy.Spider):
    name = "showing"

    def parse(self, response):
        yield {"sent": response.text}


def test_cookies_can_be_switched_off(run, site, silkline):
    site.fallback = answer
    run(Showing, "/set/main", settings={"COOKIES_ENABLED": False})
    assert silkline.items() == [{"sent": ""}]


def test_a_password_goes_to_its_domain_alone(run, site):
    class Known(Showing):
        http_user, http_pass, http_auth_domain = "ann", "secret", f"a.localhost:{site.port}"

        async def start(self):
            for host in ("a", "b"):
                yield scrapy.Request(site.url(f"/{host}", host=f"{host}.localhost"))

    site.fallback = answer
    run(Known)
    assert (
        site.hits("/a")[0].headers["Authorization"] == basic_auth_header("ann", "secret").decode()
    )
    assert site.hits("/b")[0].headers["Authorization"] is None


def test_a_password_with_no_domain_is_refused(run, site):
    login = {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "secret"}
    with pytest.raises(UsageError, match="HTTPAUTH_DOMAIN"):
        run(Showing, "/", settings=login)
    assert not site.hits()
    run(Showing, "/", settings=login | {"HTTPAUTH_DOMAIN": None})
    assert site.hits("/")[0].headers["Authorization"] == basic_auth_header("ann", "secret").decode()


def test_headers_follow_a_redirect_to_https_on_one_host(run, site, make_nginx, monkeypatch):
    class Marked(Showing):
        async def start(self):
            yield scrapy.Request(site.url(), headers={"Cache-Control": "own"})  # nginx logs it

    secure = make_nginx({"/": "secure"}, tls=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.ca_file))
    site.routes = {"/": redirect(secure.url(), 301)}
    run(Marked)
    secure.close()
    assert [hit["cache"] for hit in secure.hits() if hit["path"] == "/"] == ["own"]


ODD = """
    class Odd(Recorded):
        name = "odd"

        async def start(self):
            yield Request(SITE + "/proxied", headers={"Cookie": "lost=yes"})
            headers = {"User-Agent": None, "X-None": None, "X-Name": b"Zo\\xeb"}
            cookies = {"none": None, "one": 1}
            yield Request(SITE + "/odd", headers=headers, cookies=cookies, meta={"proxy": None})

        def parse(self, response):
            yield {
                "url": response.url,
                "sent": response.json(),
                "name": repr(response.headers["X-Name"]),
                "from": [str(response.ip_address), response.protocol],
                "meta": [response.meta["download_slot"], response.meta["download_timeout"]],
            }
"""


def test_odd_headers_and_the_environments_proxy_go_as_in_scrapy(both, silkline, spider_file, site):
    def show(hit):
        sent = {name: hit.headers[name] for name in ("X-None", "X-Name", "Cookie")}
        sent |= {"agent": "User-Agent" in hit.headers, "proxied": hit.headers["Connection"]}
        body = json.dumps(sent).encode()
        return b"HTTP/1.1 200 OK\r\nConnection: close\r\nX-Name: Zo\xeb\r\n" + (
            b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )

    site.fallback = show
    with HttpProxy() as proxy:
        silkline.environment["HTTP_PROXY"] = proxy.url()
        _, ours = both(spider_file(ODD))
    sent = {item["url"].removeprefix(site.url()): item["sent"] for item in ours.items}
    assert (sent["proxied"]["proxied"], sent["odd"]["proxied"]) == ("close", None)
    assert [sent["odd"][name] for name in ("X-Name", "Cookie", "agent")] == ["Zoë", "one=1", False]


class Passing:
    def process_request(self, request):
        pass


@pytest.mark.parametrize("own", [{}, {Passing: 543}])
def test_a_proxys_password_in_a_header_is_given_as_part_of_the_proxy(run, site, make_site, own):
    proxy, login = make_site(fallback="by proxy"), basic_auth_header("ann", "p@ss")

    class Proxied(Showing):
        async def start(self):
            headers, meta = {"Proxy-Authorization": login}, {"proxy": proxy.url("")}
            yield scrapy.Request(site.url("/far"), headers=headers, meta=meta)
            yield scrapy.Request(site.url("/near"), headers=headers)

    site.fallback = "direct"
    run(Proxied, settings={"DOWNLOADER_MIDDLEWARES": own})
    assert proxy.hits(site.url("/far"))[0].headers["Proxy-Authorization"] == login.decode()
    assert site.hits("/near")[0].headers["Proxy-Authorization"] is None
