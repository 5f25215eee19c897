"""A limit on the size of files stands in for the disk. The state is in Redis, out of its reach."""

import resource

import pytest

from support.command import QUICK
from support.readers import BUILT, FILES, into, names_in, read
from support.site import hub


def room(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_no_room_for_the_spool(silkline, cli, site, server, expect):
    site.routes = hub(40, text="word " * 400)
    command = "crawl", site.url(), *QUICK, "--state", server.url, *into(*BUILT)
    result = silkline.run(*command, exits=3, **room(30_000))
    assert "cannot write" in result.stderr
    assert "Traceback" not in result.stderr
    cli.run(*command)
    expect(site.routes, BUILT)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.sqlite"])
def test_no_room_for_the_build(silkline, cli, spider_of, server, tmp_path, name):
    sparse = spider_of("({f'c{n}': n} for n in range(300))")
    command = "run", sparse, "--state", server.url, "--no-persist", "-o", name
    result = silkline.run(*command, exits=3, **room(10_000))
    assert f"cannot write {name}" in result.stderr
    assert "Traceback" not in result.stderr
    assert names_in(tmp_path) == {f".{name}.spool"}

    cli.run(*command)
    assert len(read(tmp_path / name)) == 300
    assert names_in(tmp_path) == {name}


def test_no_room_for_an_export(silkline, cli, spider_of, server, tmp_path):
    cli.run("run", spider_of("({'n': n} for n in range(3000))"), "--state", server.url)
    command = "export", "--state", server.url, *into(*FILES)
    result = silkline.run(*command, exits=3, **room(10_000))
    assert "cannot write out.jsonl" in result.stderr
    assert not names_in(tmp_path)
