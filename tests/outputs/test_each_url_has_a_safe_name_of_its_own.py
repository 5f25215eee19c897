"""The rule that names the files of `-o DIR/`."""

import random
import re
import unicodedata
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from silkline.outputs.folder.names import has_name, names_for

SEGMENTS = [
    *("a", "A", "a.html", "a.HTML", "a.md", "a.MD", "a.md_", "index", "index.html", "", "_", "a_b"),
    *(".", "..", "%2e%2e", "%2E", "..%2F..", "a%2Fb", "a\\b", "..\\..", "%00", "%0A", "%ff", "%fe"),
    *("caf%C3%A9", "cafe%CC%81", "CAF%C3%89", "ß", "ss", "\u0131", "i", "\u212a", "k", "a\u200c"),
    *("con", "NUL.txt", "com1", "aux .x", "a.", "a%20", "a:b", "*", ".git", ".silkline-pages"),
    *("x" * 300, "x" * 300 + "y", "X" * 300, "語" * 100, "/".join("d" * 3000), "\ud800"),
]
ORIGINS = ["https://h", "http://h", "https://H:443", "https://u:p@h", "http://h:81", "http://.."]
ENDS = ["", "", "", "/", "?", "?q=1", "?Q=1", "?../..", "#/guide", "#/Guide", "?" + "q" * 5000]


def some_urls(seed):
    pick = random.Random(seed)
    origins, segments = pick.sample(ORIGINS, 2), pick.sample(SEGMENTS, 12)
    paths = ("/".join(pick.choices(segments, k=pick.randint(1, 4))) for _ in range(150))
    return [f"{pick.choice(origins)}/{path}{pick.choice(ENDS)}" for path in paths]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://example.com", "example.com/index.md"),
        ("http://me:secret@example.com:8080/a/", "example.com_8080/a/index.md"),
        ("http://[::1]:80/", "__1/index.md"),
        ("https://h/3.11/API/os.path.html", "h/3.11/API/os.path.md"),
        ("https://h/~me/README.md", "h/~me/README.md"),
        ("https://h/list?page=2", "h/list@page=2.md"),
        ("https://h/#/guide", "h/index#guide.md"),
        ("https://h/cafe%CC%81%20noir", "h/café noir.md"),
        ("https://h/%2e%2e/.git/a%2Fb", "h/__/_git/a_b.md"),
        ("https://h/a.md/con.html", "h/a.md_/con_.md"),
    ],
)
def test_a_url_alone_has_a_readable_name(url, name):
    assert names_for([url]) == [name]


@pytest.mark.parametrize("url", ["", "/a", "h/a", "mailto:a@h", "http://[", "http://h:x/"])
def test_part_of_a_url_has_no_name(url):
    assert not has_name(url)


def test_the_plainest_rival_keeps_the_name_and_the_others_keep_their_hashes():
    rivals = ["https://h/a", "http://h/a", "https://h/A", "https://h/a.html", "https://h/a.md"]
    first, *others = names_for(rivals)
    assert first == "h/a.md"
    assert all(re.fullmatch(r"h/[aA]~[0-9a-f]{8}\.md", name) for name in others)
    assert [names_for([rivals[0], url])[1] for url in rivals[1:]] == others


def test_a_url_cannot_take_a_hashed_name_by_spelling_it():
    urls = ["https://h/a"] * 3
    urls += [f"https://{name}" for name in names_for(urls)[1:]]
    assert len(set(names_for(urls))) == 5


@pytest.mark.parametrize("seed", range(12))
def test_names_are_safe_distinct_everywhere_and_the_same_in_any_order(seed):
    urls = some_urls(seed)
    names = names_for(urls)
    for name in names:
        assert name.endswith(".md")
        assert len(name.encode()) < 750
        for part in name.split("/"):
            assert 0 < len(part.encode()) <= 255
            assert not re.search(r'[\x00-\x1f\\:*?"<>|]|^\.|[. ]$', part)
            assert not PureWindowsPath(part).is_reserved()

    folders = {str(parent) for name in set(names) for parent in PurePosixPath(name).parents}
    paths = [*names, *folders]
    for fold in str.casefold, str.upper:
        assert len({unicodedata.normalize("NFD", fold(path)) for path in paths}) == len(paths)

    shuffled = random.Random(seed).sample(urls, len(urls))
    again = zip(shuffled, names_for(shuffled), strict=True)
    assert sorted(again) == sorted(zip(urls, names, strict=True))
