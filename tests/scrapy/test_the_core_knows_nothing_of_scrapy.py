import ast
from pathlib import Path

import silkline
from support.command import QUICK
from support.site import page

THEIRS = {"scrapy", "scrapy_redis", "twisted", "itemadapter", "itemloaders"}
PACKAGE = Path(silkline.__file__).parent


def test_no_module_outside_the_adapter_imports_it():
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("scrapy/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                above = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in node.names:
                    assert not THEIRS & set((above + name.name).split(".")), path


def test_a_native_spider_runs_without_loading_it(silkline, site):
    site.routes["/"] = page()
    (silkline.directory / "native.py").write_text(
        "import sys, silkline\n"
        "class Native(silkline.Spider):\n"
        f"    start_urls = [{site.url()!r}]\n"
        "    def parse(self, response):\n"
        "        yield {'loaded': list(sys.modules)}\n"
    )
    silkline.run("run", "native.py", "-o", "pages.jsonl", *QUICK)
    assert not THEIRS & set(silkline.items()[0]["loaded"])
