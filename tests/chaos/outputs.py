"""One output of every kind, and what each holds in the end."""

import json
from collections.abc import Callable
from pathlib import Path

from redis import Redis

from chaos.evidence import FEED, LIST
from support.mongo_server import Collection, MongoServer
from support.readers import FILES, read

LIST_KEY = "pages"


class Outputs:
    """`names` are the values for `-o`. `with_the_list` gives a client of its server."""

    def __init__(
        self, folder: Path, mongo: MongoServer, list_url: str, with_the_list: Callable[[], Redis]
    ) -> None:
        self._folder = folder
        self._collection = Collection(mongo)
        self._with_the_list = with_the_list
        self._popped: list[bytes] = []
        self.names = [*FILES, self._collection.url, f"{list_url}?key={LIST_KEY}"]
        self.feed = folder / FEED

    def pop(self) -> None:
        """Empty the list, as its readers would."""
        self._popped += self._with_the_list().lpop(LIST_KEY, 1_000_000) or []

    def read(self) -> dict[str, list[tuple[str, int]]]:
        self.pop()
        paths = [self._folder / name for name in FILES]
        found = {path.name: read(path) if path.exists() else [] for path in paths}
        documents = self._collection.documents()
        found["MongoDB"] = sorted(documents, key=lambda each: int(each["_id"].partition(":")[2]))
        found[LIST] = list(map(json.loads, self._popped))
        lines = self.feed.read_text().splitlines() if self.feed.exists() else []
        found[FEED] = [json.loads(line)["item"] for line in lines]
        return {
            name: [(item["url"], int(item["title"])) for item in items]
            for name, items in found.items()
        }
