import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from silkline import UsageError, search

TEXTS = {
    "path": "Call os.path.join() to build one.",
    "apart": "The os will join a path.",
    "cpp": "Written in C++17 today.",
    "sharp": "Written in C# today.",
    "c": "Written in C today.",
    "dont": "Please don’t panic AND stay NEAR.",
    "red": "A red fox runs.",
    "fox": "The fox is red, the hen is not.",
    "option": "Pass --data-only to it.",
    "french": "Le CAFÉ de l'œuvre, Straße, Łódź.",
    "parts": "A re\u0301sume\u0301 of hy\u00adphens, ﬁne Silk™.",
    "greek": "Η Ελλάδα και ёлка.",
    "chinese": "我们使用数据库来保存PostgreSQL的信息。",
    "japanese": "東京タワーでガラスを見ました。",
    "crow": "黒いカラスがいる。",
    "korean": "데이터베이스를 사용합니다",
    "thai": "ฉันชอบกินข้าวผัด",
    "hindi": "यह किताब अच्छी है",
}


@pytest.fixture(scope="module")
def path(index_of):
    return index_of(**TEXTS)


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


@pytest.mark.parametrize(
    ("query", "urls"),
    [
        ("red fox", "fox red"),
        ("red zebra", ""),
        ('"red fox"', "red"),
        ("“red fox”", "red"),
        ("fox -hen", "red"),
        ('fox -"red fox"', "fox"),
        ("fox -hen -runs", ""),
        ("fox - hen", "fox"),
        ('"red fox', "fox red"),
        ("-fox", ""),
        ("c -c++ -c#", "c"),
        ("使用 信息", "chinese"),
        ("据数", ""),
    ],
)
def test_words_phrases_and_exclusion(path, query, urls):
    assert sorted(hit.url for hit in search(path, query)) == urls.split()


@pytest.mark.parametrize(
    ("query", "url", "shown"),
    [
        ("os.path.join", "path", "os.path.join"),
        ("c++", "cpp", "C++"),
        ("c#", "sharp", "C#"),
        ("don't", "dont", "don’t"),
        ("AND", "dont", "AND"),
        ("NEAR(", "dont", "NEAR"),
        ("--data-only", "option", "data-only"),
        ("running", "red", "runs"),
        ("cafe", "french", "CAFÉ"),
        ("oeuvre", "french", "œuvre"),
        ("strasse", "french", "Straße"),
        ("lodz", "french", "Łódź"),
        ("résumé", "parts", "re\u0301sume\u0301"),
        ("hyphens", "parts", "hy\u00adphens"),
        ("fine", "parts", "ﬁne"),
        ("silk", "parts", "Silk"),
        ("ελλαδα", "greek", "Ελλάδα"),
        ("елка", "greek", "ёлка"),
        ("数据库", "chinese", "数据库"),
        ("库", "chinese", "库"),
        ("postgresql", "chinese", "PostgreSQL"),
        ("保存PostgreSQL的", "chinese", "保存PostgreSQL的"),
        ("東京", "japanese", "東京"),
        ("ガラス", "japanese", "ガラス"),
        ("ｶﾞﾗｽ", "japanese", "ガラス"),
        ("カラス", "crow", "カラス"),
        ("데이터베이스", "korean", "데이터베이스"),
        ("ข้าวผัด", "thai", "ข้าวผัด"),
        ("किताब", "hindi", "किताब"),
    ],
)
def test_a_term_is_found_and_marked_as_the_page_spells_it(path, query, url, shown):
    assert [(hit.url, marked(hit)) for hit in search(path, query)] == [(url, [shown])]


@pytest.mark.parametrize(
    "query",
    [
        "",
        " ",
        '"',
        "'",
        '""',
        "-",
        "*",
        "^a",
        "a:b",
        "{a}:",
        "NOT",
        "(",
        "\0",
        "\udc80",
        "_",
        "a " * 999,
    ],
    ids=lambda query: ascii(query[:8]),
)
def test_no_query_is_a_syntax_error(path, query):
    search(path, query)


@settings(max_examples=150, deadline=None, database=None)
@given(st.text(st.sampled_from(' "-+#*_.afox数ｶﾞ\u0301\u3099') | st.characters()))
def test_nor_is_any_text(path, query):
    search(path, query)


def test_limit(path):
    assert len(search(path, "written", limit=2)) == 2
    with pytest.raises(UsageError, match="at least 1"):
        search(path, "written", limit=0)


def test_a_snippet_is_one_short_line_where_most_terms_meet(index_of):
    filler = "Größe  ﬁller\nwords. " * 200
    (hit,) = search(index_of(a=f"alpha {filler} an alpha and\n a beta {filler}"), "alpha beta")
    assert "an alpha and a beta" in hit.snippet
    assert marked(hit) == ["alpha", "beta"]
    assert len(hit.snippet) <= 202
    assert hit.snippet.endswith("…")


def test_overlapping_matches_are_one_highlight(index_of):
    (hit,) = search(index_of(a="a big red fox"), '"big red" "red fox" red')
    assert marked(hit) == ["big red fox"]


def test_markup_in_a_page_stays_text(index_of):
    (hit,) = search(index_of(a='<script>alert("x")</script> & <mark>'), "alert")
    assert hit.snippet == '<script>alert("x")</script> & <mark>'
    assert hit.snippet_html() == (
        "&lt;script&gt;<mark>alert</mark>(&quot;x&quot;)&lt;/script&gt; &amp; &lt;mark&gt;"
    )
