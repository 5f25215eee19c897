"""A project's feeds as silkline's outputs. Any that needs it is written by Scrapy's exporter."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

from scrapy.utils.misc import build_from_crawler

from silkline.errors import UsageError
from silkline.outputs.draft import Builder, Lines
from silkline.scrapy.components import loaded
from silkline.scrapy.crawler import Crawler

_LINES = ".jsonl", ".jl", ".ndjson"
_NATIVE = {"jsonlines": _LINES, "jsonl": _LINES, "jl": _LINES, "json": (".json",), "csv": (".csv",)}
_OF_THE_EXPORTER = ("encoding", "indent", "item_export_kwargs", "postprocessing")
_HARMLESS = ("batch_item_count", "store_empty", "uri_params")


class Feeds:
    """`fields` maps the names that every feed keeps to the names that they get, if not all."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._settings = settings = crawler.settings
        self.outputs: list[str] = []
        self.overwrites = False
        self._exported: dict[str, dict[str, Any]] = {}  # the options of each, by its path
        feeds = settings.getdict("FEEDS")
        if settings.get("FEED_URI"):
            feeds[settings["FEED_URI"]] = {"format": settings["FEED_FORMAT"]}
        shared = settings.getdictorlist("FEED_EXPORT_FIELDS") or None
        choices = [options.get("fields") or shared for options in feeds.values()] or [shared]
        are_alike = all(each == choices[0] for each in choices)
        fields = choices[0] if are_alike else None
        self.fields = fields and (
            dict(fields) if isinstance(fields, dict) else {f: f for f in fields}
        )
        for (uri, options), own_fields in zip(feeds.items(), choices, strict=False):
            self._add(
                self._path_of(str(uri)), options | {"fields": None if are_alike else own_fields}
            )

    def _path_of(self, uri: str) -> str:
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S")
        spider = self._crawler.spider
        if "%(" in uri:
            named = {name: getattr(spider, name, None) for name in dir(spider)}
            uri %= {**named, "time": time, "batch_time": time, "batch_id": 1}
        return unquote(uri[7:]) if uri.startswith("file://") else "-" if uri == "stdout:" else uri

    def _add(self, path: str, options: dict[str, Any]) -> None:
        kind = options.get("format") or ("jl" if path == "-" else None)
        if "://" in path or (path == "-" and _NATIVE.get(kind or "") != _LINES):
            older = " -s FEED_URI=" if self._settings.get("FEED_URI") else ""
            raise UsageError(
                f"the feed {path.rpartition('@')[2]} ({kind}) cannot be written: silkline writes"
                f" feeds to local files. Replace it with -s FEEDS={{}}{older} -o FILE"
            )
        if kind and kind not in self._settings.getwithbase("FEED_EXPORTERS"):
            raise UsageError(f"the feed {path} has the format {kind!r}, which has no exporter")
        self.outputs.append(path)
        self.overwrites |= bool(options.get("overwrite"))
        self._exported[path] = options
        for option in options.keys() - {"format", "fields", "overwrite", *_OF_THE_EXPORTER}:
            if option in _HARMLESS:
                self._crawler.left_out.harmless(f"the feed option {option}")
            elif options[option]:
                self._crawler.left_out.matters(option, f"the feed option {option}")
        if path != "-":
            with suppress(OSError):  # the output says what is wrong with its folder
                Path(path).parent.mkdir(parents=True, exist_ok=True)

    def builder_for(self, path: str) -> Builder | None:
        """None where silkline's own format gives what was asked for. `-o` may name the file too."""
        settings = self._settings
        options = {"encoding": settings["FEED_EXPORT_ENCODING"]} | self._exported.get(path, {})
        options.setdefault("indent", settings.getint("FEED_EXPORT_INDENT"))
        kind = options.get("format") or Path(path).suffix[1:].lower()
        if not (exporter := settings.getwithbase("FEED_EXPORTERS").get(kind)):
            return None
        is_utf8 = str(options["encoding"] or "utf8").lower().replace("-", "") == "utf8"
        is_plain = is_utf8 and not any(map(options.get, ("fields", *_OF_THE_EXPORTER[1:])))
        is_native = path.lower().endswith(_NATIVE.get(kind, ()))
        if is_plain and is_native and kind not in settings.getdict("FEED_EXPORTERS"):
            return None
        return partial(self._export, loaded(exporter, "FEED_EXPORTERS"), options)

    def _export(self, kind: Any, options: dict[str, Any], lines: Lines, path: Path) -> None:
        from scrapy.extensions.postprocessing import PostProcessingManager

        fields = options.get("fields") or (self.fields and list(self.fields.values()))
        with path.open("wb") as raw:
            plugins = options.get("postprocessing")
            file: Any = PostProcessingManager(plugins, raw, options) if plugins else raw
            exporter = build_from_crawler(
                kind,
                cast(Any, self._crawler),
                file,
                fields_to_export=fields or None,
                encoding=options["encoding"],
                indent=options["indent"],
                **options.get("item_export_kwargs") or {},
            )
            exporter.start_exporting()
            for line in lines():
                exporter.export_item(json.loads(line))
            exporter.finish_exporting()
            file.close()
