"""An output of your own. It stores by id, so a batch that comes again changes nothing."""

import json
import sqlite3

from products import Products

from silkline import Output, crawl


class Table(Output):
    def open(self):
        self.db = sqlite3.connect("shop.db")
        self.db.execute("CREATE TABLE IF NOT EXISTS items (id PRIMARY KEY, item)")

    def write(self, items):  # {id: item}, in order
        rows = [(key, json.dumps(item)) for key, item in items.items()]
        with self.db:
            self.db.executemany("REPLACE INTO items VALUES (?, ?)", rows)

    def close(self):
        self.db.close()


crawl(Products, output=[Table(), "products.csv"], name="table", delay=0)
