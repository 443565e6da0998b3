"""Cuts text of any script into words, and words into runs of letters.

Characters are classed by ranges of code points and not by Unicode's properties, so that every
version of Python, and the C export, cut a text alike.
"""

import re
import unicodedata
from collections.abc import Iterable

Ranges = tuple[tuple[int, int], ...]

# Spaces and punctuation. `#` and `+` are not among them, since they tell C from C# and C++.
SEPARATORS: Ranges = (
    *((0x00, 0x22), (0x24, 0x2A), (0x2C, 0x2F), (0x3A, 0x40), (0x5B, 0x60), (0x7B, 0xBF)),
    *((0x060C, 0x060C), (0x061B, 0x061F), (0x06D4, 0x06D4), (0x0964, 0x0965), (0x0F0B, 0x0F12)),
    *((0x1360, 0x1368), (0x2000, 0x206F), (0x3000, 0x3004), (0x3008, 0x3020), (0x30FB, 0x30FB)),
    *((0xFE00, 0xFE0F), (0xFEFF, 0xFEFF)),
)
# Thai, Lao, Burmese, Khmer, symbols, Japanese, Chinese and emoji are written without spaces, so
# each of their characters counts as a word.
UNSPACED: Ranges = (
    *((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x20A0, 0x2BFF), (0x3005, 0x3007)),
    *((0x3040, 0x30FA), (0x30FC, 0x9FFF), (0x1F000, 0x3FFFF)),
)
# A longer word is cut into pieces of this length.
LONGEST_WORD = 32
RUN_LENGTHS = (3, 4)
# This share of a column's values must look like codes for it to be one of identifiers.
MOSTLY = 0.9


def _as_class(ranges: Ranges) -> str:
    return "".join(rf"\U{low:08x}-\U{high:08x}" for low, high in ranges)


WORD = rf"[^{_as_class(SEPARATORS + UNSPACED)}]{{1,{LONGEST_WORD}}}|[{_as_class(UNSPACED)}]"
_WORD, _LETTER = re.compile(WORD), re.compile(r"[^\W\d_]")
# An address, or a code with a digit, which a word may precede as in "Order 1042".
_CODE = re.compile(r"\S+@\S+|([A-Za-z]+[ #:]+)?(?=\S*\d)[\w.:/=+#?&%{}-]+", re.ASCII)
_MOST_PREFIXES = 4


def folded(text: str) -> str:
    """Return the text in lower case, with its accents and ligatures decomposed."""
    lower = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    # Turkish has a dotted and a dotless i in each case.
    return lower.replace("\u0307", "").replace("\u0131", "i")


def words_of(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def runs_of(word: str) -> list[str]:
    """Return the word's character n-grams. A space marks each of its ends."""
    spaced = f" {word} "
    return [spaced[at : at + n] for n in RUN_LENGTHS for at in range(len(spaced) - n + 1)]


def has_words(sample: Iterable[object]) -> bool:
    """Return whether a column with these values holds words, and not identifiers or numbers."""
    texts = [one[:200] for one in sample if isinstance(one, str)]
    matches = [_CODE.fullmatch(text) for text in texts if _LETTER.search(text)]
    # Many different words before the codes, as in "BMW 320d" and "Audi A4", make them names.
    are_names = len({one[1] for one in matches if one}) > _MOST_PREFIXES
    worded = sum(not one or (are_names and bool(one[1])) for one in matches)
    return len(texts) - worded < MOSTLY * len(texts)
