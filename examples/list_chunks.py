import json
from pathlib import Path

with Path("chunks.jsonl").open(encoding="utf-8") as lines:
    for page in map(json.loads, lines):
        for chunk in page["chunks"]:
            print(chunk["id"], chunk["url"], " > ".join(chunk["headings"]), len(chunk["text"]))
