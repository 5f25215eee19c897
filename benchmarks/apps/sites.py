"""Write or serve one site, and say what each of its pages must show."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from benchmarks.apps.cache import build
from benchmarks.apps.products import write_products
from benchmarks.servers import Site, nginx

Name = Literal["react", "vue", "docsify", "swagger"]
NAMES: tuple[Name, ...] = get_args(Name)

# By each page's path, with its route where it has one: "/products/3", "/#/articles/3".
Sentences = dict[str, list[str]]


def write(name: Name, folder: Path, *, products: int = 5) -> Sentences:
    """Write a site into `folder`. Only React has `products`, and must be at a server's root."""
    shutil.copytree(build() / name, folder, dirs_exist_ok=True)
    match name:
        case "react":
            return write_products(folder, products)
        case "vue":
            return _articles(folder)
        case "docsify":
            return _markdown_pages(folder)
        case "swagger":
            return _operations(folder)


@contextmanager
def serve(name: Name, *, products: int = 5) -> Iterator[tuple[Site, Sentences]]:
    """Serve a site on a free loopback port for the length of the block."""
    with tempfile.TemporaryDirectory(prefix="silkline-app-") as folder:
        sentences = write(name, Path(folder), products=products)
        # React's routes are paths, and each gets the same empty page.
        fallback = "try_files $uri /index.html;" if name == "react" else ""
        with nginx(f'root "{folder}"; location / {{ {fallback} }}') as site:
            yield site, sentences


def missing(sentences: Sentences, texts: Mapping[str, str]) -> Sentences:
    """The sentences that are not in their page's text, however that is spaced."""
    absent = {}
    for path, expected in sentences.items():
        text = " ".join(texts.get(path, "").split())
        if lost := [sentence for sentence in expected if sentence not in text]:
            absent[path] = lost
    return absent


def _articles(folder: Path) -> Sentences:
    pages = {"/#/": [json.loads((folder / "api/journal.json").read_bytes())["welcome"]]}
    for file in sorted(folder.glob("api/articles/*.json")):
        pages[f"/#/articles/{file.stem}"] = json.loads(file.read_bytes())["paragraphs"]
    return pages


def _markdown_pages(folder: Path) -> Sentences:
    pages = {}
    for file in sorted(folder.rglob("[!_]*.md")):
        route = file.relative_to(folder).with_suffix("").as_posix().removesuffix("README")
        lines = file.read_text().splitlines()
        pages[f"/#/{route}"] = [line for line in lines if line.endswith(".") and "](" not in line]
    return pages


def _operations(folder: Path) -> Sentences:
    api = json.loads((folder / "openapi.json").read_bytes())
    summaries = [each["summary"] for path in api["paths"].values() for each in path.values()]
    return {"/": [api["info"]["description"], *summaries]}
