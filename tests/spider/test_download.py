"""Which file `response.download()` takes a link to mean."""

import pytest

from silkline import UsageError
from silkline.rules import files, media
from silkline.rules.headers import Headers
from silkline.testing import make_response

PAGE = """
<img class="main" src="main.jpg#zoom"> <a class="pdf" href="/manual.pdf">Manual</a>
<img class="lazy" src="data:image/gif;base64,R0" data-lazy-src="/pier.jpg">
<figure><picture><img srcset="small.jpg 1x, large.jpg 2x"></picture></figure>
<meta property="og:image" content="/card.png"> <video><source src="video.mp4"></video>
<script>document.querySelector("img.absent")</script> <a href="report">Report</a>
<a class="blank" href=" "></a>
"""


@pytest.mark.parametrize(
    ("link", "path"),
    [
        ("img.main", "/shop/main.jpg"),
        ("a.pdf", "/manual.pdf"),
        ("a.pdf::attr(href)", "/manual.pdf"),
        ("img.lazy", "/pier.jpg"),
        ("figure", "/shop/large.jpg"),
        ("meta[property='og:image']", "/card.png"),
        ("video", "/shop/video.mp4"),
        ("video.mp4", "/shop/video.mp4"),
        ("sku-12.jpg", "/shop/sku-12.jpg"),
        ("report", "/shop/report"),
        ("/a b.png?size=2", "/a%20b.png?size=2"),
        ("https://a.test/x", "/x"),
        *(
            (link, None)
            for link in ("img.absent", "a.zip", "h2.logo", "#absent", "a.blank", "", None)
        ),
    ],
)
def test_a_link_is_a_query_or_a_url(link, path):
    download = make_response(PAGE, "https://a.test/shop/").download(link)
    assert (download and download.url) == (path and "https://a.test" + path)


def test_mistakes_say_what_is_wrong():
    response = make_response(PAGE)
    with pytest.raises(UsageError, match="takes no 'method'"):
        response.download("a.pdf", method="POST")
    for query in "img[src", "img::atr(src)":
        with pytest.raises(UsageError, match="cannot read the query"):
            response.download(query)
    with pytest.raises(UsageError, match="its file comes after process_item"):
        response.download("a.pdf")["path"]


@pytest.mark.parametrize(
    ("stated", "path", "ending"),
    [
        ("image/jpeg", "/a.JPEG?size=2", ".jpeg"),
        ("image/webp", "/a.jpg", ".webp"),
        ("application/pdf", "/get.php", ".pdf"),
        ("application/octet-stream", "/a.iso", ".iso"),
        ("text/plain", "/a.csv", ".csv"),
        ("application/x-unknown", "/a.b/..%2f..%2fetc", ""),
    ],
)
def test_a_file_ends_as_its_type_says(stated, path, ending):
    assert media.ending_for(stated, "https://a.test" + path) == ending


@pytest.mark.parametrize(
    ("path", "status", "headers", "body", "takes_pages", "complaint"),
    [
        ("/img?id=1", 200, {"content-type": "text/html"}, b"Sign in", False, "a web page"),
        ("/img?id=1", 200, {"content-type": "text/html"}, b"A page", True, None),
        ("/a.rar", 200, {"content-type": "text/html"}, b"Sign in", True, "a web page"),
        ("/a.pdf", 200, {}, b"\n<!DOCTYPE html>", False, "a web page"),
        ("/a.html", 200, {"content-type": "text/html"}, b"A page", False, None),
        ("/get", 200, {"content-disposition": "attachment"}, b"<html>", False, None),
        ("/a.png", 200, {}, b"", False, "empty"),
        ("/a.zip", 202, {}, b"preparing", False, "HTTP 202"),
        ("/a.zip", 206, {}, b"part", False, "HTTP 206"),
    ],
)
def test_what_is_not_the_file_is_refused(path, status, headers, body, takes_pages, complaint):
    why = files.why_not(
        "https://a.test" + path, status, Headers(headers.items()), body, takes_pages
    )
    assert complaint in why if complaint else why is None
