"""The data behind the React shop: JSON and images for any number of products."""

import json
import struct
import zlib
from pathlib import Path

API = "/api/products/"

_WELCOME = "Everything in this catalogue is made within a day's walk of the harbour."
_FINISHES = ("Oiled", "Painted", "Waxed", "Plain", "Tarred")
_THINGS = ("stool", "lantern", "oar", "basket", "ladder", "bucket", "chest")
# Each names its product, so that one page's text cannot pass for another's.
_PARAGRAPHS = (
    "The {name} is made by hand in a loft above the fish market, from timber that has dried"
    " for two winters.",
    "We tried the {name} on an open deck through a season of salt and rain, and it came back"
    " a shade paler but as sound as it left.",
    "To care for the {name}, rinse it in fresh water, dry it out of the sun, and look over"
    " the joints each spring.",
    "If the {name} ever breaks in honest use, bring it to the workshop and we will mend it"
    " while you wait.",
)


def write_products(folder: Path, count: int) -> dict[str, list[str]]:
    """Return the sentences of each page, by its path."""
    api = folder / API.strip("/")
    api.mkdir(parents=True, exist_ok=True)
    (folder / "images").mkdir(exist_ok=True)
    pictures = [_png(shade) for shade in (90, 150, 210)]
    pages = {"/": [_WELCOME]}
    listed = []
    for number in range(1, count + 1):
        title = f"{_FINISHES[number % len(_FINISHES)]} {_THINGS[number % len(_THINGS)]} {number}"
        paragraphs = [paragraph.format(name=title.lower()) for paragraph in _PARAGRAPHS]
        price = f"It costs €{20 + number % 80}.50, with delivery."
        images = {f"/images/{number}-{view}.png": png for view, png in enumerate(pictures, 1)}
        for path, png in images.items():
            (folder / path.lstrip("/")).write_bytes(png)
        product = {"title": title, "paragraphs": paragraphs, "price": price, "images": [*images]}
        (api / f"{number}.json").write_text(json.dumps(product))
        listed.append({"id": number, "title": title})
        pages[f"/products/{number}"] = [title, *paragraphs, price]
    catalogue = {"welcome": _WELCOME, "products": listed}
    (folder / "api/catalogue.json").write_text(json.dumps(catalogue))
    return pages


def _png(shade: int, width: int = 240, height: int = 180) -> bytes:
    """A rectangle of one grey."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes([0, *[shade] * width]) * height),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
