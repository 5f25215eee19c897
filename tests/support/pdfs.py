"""A tiny PDF writer, and one PDF of each kind that a crawl must cope with."""

import zlib
from hashlib import md5

_FONTS = (
    "/Font << /Text << /Subtype /Type1 /BaseFont /Helvetica /Encoding << /BaseEncoding"
    " /WinAnsiEncoding /Differences [1 /fi] >> >> /Code << /Subtype /Type1 /BaseFont /Courier >> >>"
)
_PADDING = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
_FILE_ID = b"0123456789abcdef"


def text(words, y=700, x=72, size=10, font="Text"):
    """Draws one line, in the font "Text" or "Code". It may hold Windows-1252 and "ﬁ"."""
    encoded = words.replace("ﬁ", "\x01").encode("cp1252").hex()
    return f"BT /{font} {size} Tf {x} {y} Td <{encoded}> Tj ET\n".encode()


def lines(*rows, y=700, **options):
    """Draws lines one under another."""
    return b"".join(text(row, y - 12 * index, **options) for index, row in enumerate(rows))


def write(*pages, info=None, lang=None, links=(), outline=(), password=None, deflated=False):
    """A PDF with these pages' drawings.

    `links` are (URL, (left, bottom, right, top)) on the first page, and `outline` is (title, page).
    With a `password`, even an empty one, the pages are encrypted; strings are not.
    """
    objects = [b"", b""]  # the catalog and the list of pages
    key, lock = _lock(password) if password is not None else (None, "")

    def add(body):
        objects.append(body.encode() if isinstance(body, str) else body)
        return f"{len(objects)} 0 R"

    annotations = " ".join(
        f"<< /Subtype /Link /Rect [{' '.join(map(str, box))}]"
        f" /A << /S /URI /URI <{url.encode().hex()}> >> >>"
        for url, box in links
    )
    kids = []
    for drawing in pages:
        number = (len(objects) + 1).to_bytes(5, "little")
        data = _rc4(md5(key + number).digest()[:10], drawing) if key else drawing
        head = f"<< /Length {len(data)} {'/Filter [/FlateDecode /FlateDecode]' * deflated} >>"
        stream = add(head.encode() + b"\nstream\n" + data + b"\nendstream")
        page = f"/Contents {stream} /Annots [{'' if kids else annotations}]"
        kids.append(add(f"<< /Type /Page /Parent 2 0 R {page} >>"))
    catalog = f"/Lang {_string(lang)}" if lang else ""
    following = "null"
    for title, page in reversed(outline):
        target = f"[{kids[page - 1]} /Fit]"
        following = add(f"<< /Title {_string(title)} /Dest {target} /Next {following} >>")
    catalog += f" /Outlines << /First {following} >>"
    objects[0] = f"<< /Type /Catalog /Pages 2 0 R {catalog} >>".encode()
    objects[1] = (
        f"<< /Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}]"
        f" /MediaBox [0 0 612 792] /Resources << {_FONTS} >> >>"
    ).encode()
    about = " ".join(f"/{name} {_string(value)}" for name, value in (info or {}).items())
    trailer = f"/Root 1 0 R /Info {add(f'<< {about} >>')} {lock}"
    return _file(objects, trailer)


def plain(words="Silk is spun by larvae.", title="On silk", **options):
    """One page, with `title` as its heading. Takes the options of `write`."""
    return write(text(title, 720, size=20) + text(words, 690), **options)


def encrypted(password="secret"):
    """With an empty password, it has only an owner's, and so it opens."""
    return plain(password=password)


def scanned():
    return write(b"612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G ID \x00\xff\xff\x00 EI")


def broken():
    return plain()[:60]


def bomb():
    """A few kilobytes, with a page that inflates to 2 GB."""
    packer = zlib.compressobj()
    megabyte = b" " * (1 << 20)
    first, later = (packer.compress(megabyte) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return write(zlib.compress(first + later * 2047), deflated=True)


def slow():
    """It takes minutes, as each of its 500 pages inflates to 64 MB that draw nothing."""
    packer = zlib.compressobj()
    megabyte = b"q Q " * (1 << 18)
    first, later = (packer.compress(megabyte) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return write(*[zlib.compress(first + later * 63)] * 500, deflated=True)


def _string(value):
    return f"<feff{value.encode('utf-16-be').hex()}>"


def _file(objects, trailer):
    body, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer\n<< /Size {size} {trailer} >>\nstartxref\n{len(body)}\n"
    return bytes(body) + end.encode() + b"%%EOF\n"


def _lock(password):
    """The key and the trailer's entries for the standard 40-bit encryption."""
    padded = (password.encode() + _PADDING)[:32]
    owner = _rc4(md5((b"owner" + _PADDING)[:32]).digest()[:5], padded)
    key = md5(padded + owner + (-64).to_bytes(4, "little", signed=True) + _FILE_ID).digest()[:5]
    return key, (
        f"/ID [<{_FILE_ID.hex()}> <{_FILE_ID.hex()}>] /Encrypt << /Filter /Standard /V 1 /R 2"
        f" /P -64 /O <{owner.hex()}> /U <{_rc4(key, _PADDING).hex()}> >>"
    )


def _rc4(key, data):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    result, i, j = bytearray(), 0, 0
    for byte in data:
        i = (i + 1) % 256
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        result.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(result)
