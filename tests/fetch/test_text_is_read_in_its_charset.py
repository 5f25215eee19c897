"""A byte-order mark beats the header, which beats the page's own word."""

from support.site import Reply, page


def served(body, charset=None):
    kind = f"text/html; charset={charset}" if charset else "text/html"
    return Reply(headers={"Content-Type": kind}, body=body)


def test_each_page_is_decoded_as_a_browser_decodes_it(site, cli):
    cases = [
        ("Привет", "utf-8-sig", "windows-1251", ""),
        ("Привет", "utf-16", "utf-8", ""),
        ("Привет", "cp1251", '"Windows-1251"', "<meta charset=utf-8>"),
        ("Привет", "koi8-r", None, "<meta charset=koi8-r>"),
        ("Привет", "cp1251", "nonsense", "<meta charset=windows-1251>"),
        ("“€5”", "cp1252", "iso-8859-1", ""),
        ("①日本", "cp932", None, '<meta http-equiv=content-type content="text/html;charset=sjis">'),
        ("镕中文", "gbk", "gb2312", ""),
        ("café", "utf-8", None, "<meta charset=utf-16>"),
        ("café", "utf-8", None, ""),
    ]
    for number, (title, codec, charset, meta) in enumerate(cases):
        site.routes[f"/{number}"] = served(f"{meta}<title>{title}</title>".encode(codec), charset)
    site.routes["/x"] = served(b"<title>a\xffb</title>", "utf-8")
    site.routes["/"] = page(*site.routes)
    cli.crawl(site.url())
    items = sorted(cli.items(), key=lambda item: item["url"])[1:]
    assert [item["title"] for item in items] == [*(case[0] for case in cases), "a\ufffdb"]


def test_a_query_is_sent_in_the_pages_charset_and_a_path_in_utf8(site, cli):
    site.routes["/"] = served('<a href="/é?q=é&r=&#1103;">'.encode("cp1252"), "windows-1252")
    site.fallback = page()
    cli.crawl(site.url())
    assert site.paths() == ["/", "/%C3%A9?q=%E9&r=%26%231103%3B"]
