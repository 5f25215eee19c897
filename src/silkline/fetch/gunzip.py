"""The gzip that libcurl refuses and browsers read: several members, or stray bytes at the end."""

import zlib

MAGIC = b"\x1f\x8b"
_PIECE = 16 * 1024


def gunzip(body: bytes, most: int) -> bytes | None:
    """Stops once it has more than `most` bytes. None if the stream is damaged or cut short."""
    plain, at = bytearray(), 0
    while body.startswith(MAGIC, at):
        member = zlib.decompressobj(wbits=31)
        while not member.eof:
            if not (piece := body[at : at + _PIECE]):
                return None
            try:
                plain += member.decompress(piece, most + 1 - len(plain))
            except zlib.error:
                return None
            if len(plain) > most:
                return bytes(plain)
            at += len(piece) - len(member.unused_data)
    return bytes(plain)
