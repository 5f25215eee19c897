import json
from pathlib import Path

for line in map(json.loads, Path("changes.jsonl").read_text().splitlines()):
    item, before = line["item"], line["before"]
    if line["change"] != "changed":
        print(f"{item['name']}: {line['change']}, at ${item['price']}")
    elif "price" in before:
        print(f"{item['name']}: was ${before['price']}, now ${item['price']}")
