from silkline import search

FILLER = "Some other words stand here. " * 10


def order(path, query):
    return [hit.url for hit in search(path, query)]


def page(url, text, title="A page", **outline):
    return {"url": url, "title": title, "text": text}, outline


def test_a_title_beats_mentions(make_file):
    path = make_file(
        page("body", "The vacuum, the vacuum and the vacuum."),
        page("title", f"{FILLER} It is a vacuum.", title="Vacuum | Site"),
    )
    assert order(path, "vacuum") == ["title", "body"]


def test_more_mentions_win_even_when_every_page_has_the_word(index_of):
    path = index_of(once=f"{FILLER * 5} a cat", often=f"{FILLER} a cat, a cat, a cat")
    assert order(path, "cat") == ["often", "once"]


def test_a_line_that_begins_with_the_term_beats_a_mention(index_of):
    path = index_of(mention="See\nwhat work_mem is", entry="See\nwork_mem is what")
    assert order(path, "work_mem") == ["entry", "mention"]


def test_the_same_spelling_wins(index_of):
    assert order(index_of(stem="a cast", same="a casting"), "casting") == ["same", "stem"]


def test_neighbouring_words_win(index_of):
    path = index_of(apart="a fox so red", together="a red fox so")
    assert order(path, "red fox") == ["together", "apart"]


def test_a_page_is_found_by_the_links_to_it(make_file):
    path = make_file(
        page("http://a.test/", "Home", links=[["http://a.test/b/index.html", "money back"]]),
        page("http://a.test/b/", "Our refunds"),
    )
    assert order(path, "money back") == ["http://a.test/b/"]
    assert order(path, '"money back"') == order(path, "money -refund") == []


def test_a_contents_page_is_known_by_its_title_when_there_is_no_outline(make_file):
    path = make_file(
        {"url": "contents", "title": "Table of Contents", "text": "Locks\nLocks again"},
        {"url": "real", "title": "Concurrency", "text": f"{FILLER} It takes locks."},
    )
    assert order(path, "locks") == ["real", "contents"]


def test_the_link_is_to_the_best_section(make_file):
    text = "Intro\nwal wal wal\nThe WAL\nIt logs.\nNote\nMind the disk."
    sections = [["top", "Intro", 0], ['é "x"', "The WAL", 18], [None, "Note", 35]]
    path = make_file(page("a", text, sections=sections))
    for query in "wal", "disk":
        (hit,) = search(path, query)
        assert (hit.url, hit.section) == ("a#%C3%A9%20%22x%22", "The WAL")
    assert order(path, "page") == ["a"]
