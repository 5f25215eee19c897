"""A PostgreSQL table has each item once, in columns of its own types."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from silkline import Spider, UsageError
from support.command import QUICK
from support.postgres_server import PASSWORD
from support.site import Gate, tree
from support.waiting import wait_until

NOON = datetime(2026, 5, 1, 12, 0, 0, 123456, UTC)


@pytest.fixture
def write(run, site, database):
    """Make a run of these items, and return its report."""
    site.routes["/"] = "a page"

    def write(*items, **options):
        class Things(Spider):
            def parse(self, response):
                yield from items

        return run(
            Things, "/", **{"output": database.url, "again": True, "max_failed": 100} | options
        )

    return write


def test_each_field_gets_a_column_of_its_type(write, database):
    item = {"text": "a\t\\N\n'", "whole": 1, "real": 0.1, "flag": True, "price": Decimal("9.50")}
    item |= {"at": NOON, "day": date(2026, 5, 1), "clock": time(9, 30), "tags": ["a", {"b": 1}]}
    write(item, {"price": Decimal("10.00"), "whole": None})
    assert database.sql(f"SELECT {', '.join(item)} FROM {{s}}.pages_latest WHERE _n = 1") == [
        tuple(item.values())
    ]
    assert database.sql("SELECT max(price)::text FROM {s}.pages") == [("10.00",)]
    assert (
        database.types().items()
        >= {"whole": "bigint", "tags": "jsonb", "real": "double precision"}.items()
    )


def test_columns_come_late_and_widen_under_a_view_that_keeps_its_readers(write, database):
    write({"n": 1, "later": None})
    database.sql("GRANT SELECT ON {s}.pages_latest TO PUBLIC")
    write({"n": 2.5, "later": 7, "new": "x"}, {"n": 2**70})
    assert database.sql("SELECT n, later, new FROM {s}.pages ORDER BY n") == [
        (1, None, None),
        (Decimal("2.5"), 7, "x"),
        (2**70, None, None),
    ]
    may_read = "has_table_privilege('public', '{s}.pages_latest', 'SELECT')"
    assert database.sql(f"SELECT count(new), {may_read} FROM {{s}}.pages_latest") == [(1, True)]


def test_names_stay_names(write, database):
    names = ['a"; DROP TABLE pages; --', "%s $1 {x}", "Name", "name", "select"]
    odd = ["xmin", "_run", "", "a\0b", "é" * 40 + "1", "é" * 40 + "2"]
    assert write(dict.fromkeys(names + odd, 1)).failed == 0
    assert set(names) <= database.types().keys()
    assert list(database.types().values()).count("bigint") == len(names + odd) + 1


def test_what_a_column_cannot_hold_costs_only_its_item(write, database, cli):
    write({"n": 0})
    bad = [{"n": 1, "s": "a\0b"}, {"n": "many"}, {"n": 3, "j": {"k": "\0"}}]
    report = write(*({"n": n} for n in range(20)), *bad, {"n": 20, "s": "fine"})
    assert database.sql("SELECT n FROM {s}.pages_latest ORDER BY n") == [(n,) for n in range(21)]
    assert report.counters["failed/output"] == 3
    assert "bigint column n" in cli.failures()[1]["message"]


def test_a_table_that_exists_is_filled_by_its_own_key_and_defaults(write, database):
    database.sql(
        "CREATE TABLE {s}.pages (id serial PRIMARY KEY, sku text UNIQUE,"
        " price int CHECK (price > 0), tags text[], shop text NOT NULL DEFAULT 'ours')"
    )
    write({"sku": "a", "price": 1}, {"sku": "b", "price": 0})
    report = write({"sku": "a", "price": 2, "tags": ["x", 'y"']}, {"sku": "c", "price": 2.5})
    assert database.sql("SELECT sku, price, tags, shop FROM {s}.pages") == [
        ("a", 2, ["x", 'y"'], "ours")
    ]
    assert report.failed == 1


def test_the_view_keeps_the_last_healthy_run_even_if_the_state_is_lost(write, database):
    write(*({"n": n} for n in range(18)))
    assert not write({"n": 1}).healthy
    with pytest.raises(UsageError, match="--overwrite"):
        write({"n": 1}, state="new.db")
    assert "down from 18" in write({"n": 1}, state="new.db", overwrite=True).problems[0]
    assert database.sql("SELECT count(*) FROM {s}.pages_latest") == [(18,)]


def test_housekeeping_costs_no_row_and_no_run(write, database):
    items = {"n": 1, "day": date(2026, 5, 1)}, {"n": 2}, {"n": 3, "s": "\0"}
    write(*items)
    database.sql("DELETE FROM {s}.pages WHERE n = 1; COMMENT ON VIEW {s}.pages_latest IS 'Ours'")
    assert write(again=False).failed == 1
    assert database.sql("SELECT n FROM {s}.pages_latest ORDER BY n") == [(1,), (2,)]
    database.sql("ALTER TABLE {s}.pages RENAME n TO old_n")
    assert write({"n": 4}, {"day": "today"}, {"day": NOON}).failed == 2
    assert database.sql("SELECT old_n, n FROM {s}.pages_latest") == [(None, 4)]


def test_a_mistake_is_named_without_the_password(write, database, site):
    database.sql("CREATE TABLE {s}.pages_latest ()")
    for url, why in [
        (database.url.replace("crawler:", "crawler:x"), "authentication failed"),
        (database.url.replace("/postgres?", "/none?"), "does not exist"),
        (f"postgresql://crawler:{PASSWORD}@localhost/db", "percent-encoded"),
        (database.url, "pages_latest, which is taken"),
    ]:
        with pytest.raises(UsageError, match=why) as raised:
            write({"n": 1}, output=url)
        assert "s3cr" not in str(raised.value)
    assert not site.count()


def test_rows_that_the_state_has_forgotten_are_taken_back(database, site, silkline, cli):
    site.routes = tree(40)
    site.routes["/30"] = gate = Gate(site.routes["/30"])
    command = "crawl", site.url(), "-o", database.url, *QUICK
    running = silkline.start(*command)
    wait_until(lambda: "url" in database.types() and database.sql("TABLE {s}.pages"), "a row")
    running.kill()
    database.sql("INSERT INTO {s}.pages (_run, _n) SELECT min(_run), 99 FROM {s}.pages")
    gate.open()
    cli.run(*command)
    assert sorted(database.sql("SELECT url FROM {s}.pages")) == sorted(
        (site.url(p),) for p in site.routes
    )
