import pytest

import scrapy
from support.site import Reply, redirect


def by_status(hit):
    status = hit.path[1:4]
    return redirect("/200") if status == "302" else Reply(int(status) if status.isdigit() else 404)


def test_the_spider_and_meta_choose_what_reaches_the_callback(both, site, spider_file):
    site.fallback = by_status
    file = spider_file("""
        METAS = {
            "none": {},
            "list": {"handle_httpstatus_list": [403, 302]},
            "range": {"handle_httpstatus_list": range(400, 404)},
            "empty": {"handle_httpstatus_list": []},
            "all": {"handle_httpstatus_all": True},
            "stay": {"dont_redirect": True},
        }

        class Statuses(Recorded):
            name = "statuses"
            handle_httpstatus_list = [404]
            custom_settings = {"HTTPERROR_ALLOWED_CODES": [410]}

            async def start(self):
                for name, meta in METAS.items():
                    for status in (204, 302, 304, 403, 404, 410):
                        yield Request(
                            f"{SITE}/{status}", errback=self.refused, meta=meta, dont_filter=True,
                            cb_kwargs={"case": f"{name} {status}"},
                        )

            def parse(self, response, case):
                yield {"case": case, "callback": response.status}

            def refused(self, failure):
                yield {**failure.request.cb_kwargs, "errback": failure.value.response.status}
    """)
    theirs, ours = both(file, flags=("--max-failed", 100), in_process=True)
    assert len(ours.items) == 36
    assert ours.hits == theirs.hits
    names = [name for name in theirs.stats if "status_count" in name or "httperror" in name]
    assert {n: ours.stats.get(n) for n in names} == {n: theirs.stats[n] for n in names}


@pytest.mark.parametrize(
    ("settings", "statuses"),
    [
        ({}, [200]),
        ({"HTTPERROR_ALLOWED_CODES": "404,302"}, [200, 404]),
        ({"HTTPERROR_ALLOW_ALL": True}, [200, 403, 404]),
        ({"HTTPERROR_ALLOWED_CODES": [302], "REDIRECT_ENABLED": False}, [302]),
    ],
)
def test_the_settings_choose_where_the_spider_does_not(run, site, silkline, settings, statuses):
    class Plain(scrapy.Spider):
        name = "plain"

        def parse(self, response):
            yield {"status": response.status}

    site.fallback = by_status
    run(Plain, "/302", "/403", "/404", settings=settings)
    assert sorted(item["status"] for item in silkline.items()) == statuses
