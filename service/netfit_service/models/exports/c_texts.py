"""The tables with which the C export cuts texts into words, and finds their vectors."""

from functools import cache
from typing import Any

from netfit_engine import Model
from netfit_engine.host import LONGEST_WORD, RUN_LENGTHS, SEPARATORS, UNSPACED, folded

# The template decomposes Hangul syllables by their formula, which saves 11,172 entries.
_HANGUL, _SURROGATES = range(0xAC00, 0xD7A4), range(0xD800, 0xE000)
# No character from this one on has another case or a decomposition.
_END_OF_FOLDING = 0x30000


def text_tables(model: Model) -> dict[str, Any]:
    """Return what `texts.c.jinja` needs."""
    vocabularies = [
        {
            "position": at,
            "terms": _sorted(feature.vocabulary.terms, 0),
            "runs": _sorted(feature.vocabulary.runs, len(feature.vocabulary.terms)),
            "vectors": feature.vocabulary.vectors,
            "cells": model.encoding.text_cells[at],
            "missing": feature.missing,
        }
        for at, feature in model.encoding.texts.items()
    ]
    return {
        "vocabularies": vocabularies,
        "foldings": _foldings() if vocabularies else {},
        "separators": SEPARATORS,
        "unspaced": UNSPACED,
        "longest_word": LONGEST_WORD,
        "run_lengths": RUN_LENGTHS,
    }


def _sorted(strings: tuple[str, ...], first_row: int) -> list[tuple[str, int]]:
    """Return each string with its row. Code points sort as their UTF-8 does."""
    return sorted((string, row) for row, string in enumerate(strings, first_row))


@cache
def _foldings() -> dict[int, str]:
    points = (one for one in range(_END_OF_FOLDING) if not (one in _HANGUL or one in _SURROGATES))
    return {point: text for point in points if (text := folded(chr(point))) != chr(point)}
