"""Settings of the whole process that suit a crawl. The library leaves these to its caller."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_A_REQUEST = 100
_WITH_OWN_SPIDER = 20  # fewer, as a user's code may leave cycles that hold whole pages


def tune(concurrency: int, is_built_in: bool) -> None:
    # The parser takes and frees megabytes for every page. If glibc hands them back to the system
    # each time, faulting them in again is a third of the parse.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
    gc.freeze()  # what has been imported will never be garbage
    # Requests in flight are not garbage either, so a turn's worth should start no collection.
    objects = _OBJECTS_A_REQUEST if is_built_in else _WITH_OWN_SPIDER
    gc.set_threshold(gc.get_threshold()[0] + objects * concurrency)
