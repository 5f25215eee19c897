import pytest

from silkline import Settings, Spider
from silkline.run.given_cookies import GivenCookies


@pytest.mark.parametrize("text", ["sid=1", "::1\tFALSE\t/\tFALSE\t0\tsid\t1"])
def test_a_seed_at_an_ipv6_address_gets_its_cookies(tmp_path, text):
    (path := tmp_path / "cookies.txt").write_text(text)
    spider = Spider()
    spider.settings = Settings(cookies=path)
    given = GivenCookies(spider, ["http://[::1]:8000/"], ())
    assert [*given._cookies.values()] == [b"::1\tFALSE\t/\tFALSE\t0\tsid\t1"]
