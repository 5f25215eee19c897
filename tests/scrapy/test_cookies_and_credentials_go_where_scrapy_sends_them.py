from w3lib.http import basic_auth_header

import scrapy
from support.site import Reply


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


def test_a_proxys_password_in_a_header_is_given_as_part_of_the_proxy(run, site, make_site):
    proxy, login = make_site(fallback="by proxy"), basic_auth_header("ann", "p@ss")

    class Proxied(Showing):
        async def start(self):
            headers, meta = {"Proxy-Authorization": login}, {"proxy": proxy.url("")}
            yield scrapy.Request(site.url("/far"), headers=headers, meta=meta)
            yield scrapy.Request(site.url("/near"), headers=headers)

    site.fallback = "direct"
    run(Proxied)
    assert proxy.hits(site.url("/far"))[0].headers["Proxy-Authorization"] == login.decode()
    assert site.hits("/near")[0].headers["Proxy-Authorization"] is None
