"""What counts as a word, and which spellings are the same word.

Text is folded here before SQLite sees it, so that the index needs only a built-in tokenizer.
"""

import re
import unicodedata
from bisect import bisect_right

import apsw

TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2", "categories", "L* N* M*")

# Letters that stand in for the signs in C++ and C#, which the tokenizer would drop.
_PLUS, _SHARP = "\u01c2", "\u01c1"
# Scripts in which spaces do not mark out words: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
# Each character is indexed as a word, and a real word is then found as a phrase.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff" + _PLUS + _SHARP
)
VOICING = "\u3099\u309a"  # the marks that turn one kana into another
LETTER = f"[^\\x00-/:-`{{-\\x7f{UNSPACED}]"  # of any other script, in folded text
_WORD = re.compile(f"{LETTER}+|[{UNSPACED}][{VOICING}]?")
_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")

# Accents, Hebrew and Arabic vowel points, soft hyphens, joiners and variation selectors.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]"
)
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i"}
)
# Common Han characters and Hangul syllables are their own folded form.
_FOLDABLE = re.compile("[^\x00-\x7f\u4e00-\u9fff\uac00-\ud7a3]+")
_SIGNS = (
    (re.compile(r"\+\+(?<=[a-z]\+\+)"), _PLUS * 2),
    (re.compile(r"#(?<=\b[a-z]#)(?!\w)"), _SHARP),
)


def _fold_character(character: str) -> str:
    if unicodedata.category(character)[0] in "SP":  # or ™ would join the word before it as "tm"
        return {"\uff0b": "+", "\uff03": "#"}.get(character, " ")
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    kept = _IGNORED.sub("", parts).translate(_PLAIN)
    return "".join(each if unicodedata.category(each)[0] in "LNM" else " " for each in kept)


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        self[code] = _fold_character(chr(code))
        return self[code]


_FOLDS = _Folds()


def fold(text: str) -> str:
    """Lower case with no accents. Outside ASCII, all that is not part of a word is a space."""
    if not text.isascii():
        text = _FOLDABLE.sub(lambda found: found[0].translate(_FOLDS), text)
    text = text.lower()
    for sign, stand_in in _SIGNS:
        text = sign.sub(stand_in, text)
    return text


def split(folded: str) -> list[str]:
    return _WORD.findall(folded)


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_HAS_UNSPACED.search(text))


def indexable(text: str) -> str:
    """Text as SQLite's tokenizer is given it."""
    return spaced(fold(text))


def spaced(folded: str) -> str:
    return " ".join(split(folded)) if is_unspaced(folded) else folded


class Stemmer:
    """Reduces words as the index does, by asking SQLite."""

    def __init__(self, db: apsw.Connection) -> None:
        self._tokenizer = db.fts5_tokenizer(TOKENIZER[0], list(TOKENIZER[1:]))

    def __call__(self, text: str) -> str:
        """The stems of a text's words, with a space between each two."""
        stems = self._tokenizer(
            indexable(text).encode(),
            apsw.FTS5_TOKENIZE_DOCUMENT,
            None,
            include_offsets=False,
            include_colocated=False,
        )
        return " ".join(map(str, stems))


class Offsets:
    """Turns a position in `fold(text)` into one in `text`."""

    def __init__(self, text: str) -> None:
        self._after = [0]
        self._shifts = [0]
        foreign = set() if text.isascii() else set("".join(_FOLDABLE.findall(text)))
        if resized := "".join(each for each in foreign if len(_FOLDS[ord(each)]) != 1):
            for found in re.finditer(f"[{resized}]", text):
                self._shifts.append(self._shifts[-1] + len(_FOLDS[ord(found[0])]) - 1)
                self._after.append(found.end() + self._shifts[-1])

    def __call__(self, position: int) -> int:
        return position - self._shifts[bisect_right(self._after, position) - 1]
