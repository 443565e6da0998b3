"""The words of a text that moved a prediction most, found by leaving each out in turn."""

import unicodedata
from collections.abc import Callable

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.blocks import row_blocks
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.text import distinct_texts
from netfit_engine.table.columns import Table

# For each row and output, each text's words with their effects, the largest first.
WordEffects = list[list[dict[str, dict[str, float]]]]

# Of a text's words, those with the longest vectors are tried, and the most telling are reported.
MOST_TRIED, MOST_REPORTED = 50, 5
ROWS_AT_ONCE = 128


def word_effects(
    encoding: Encoding, predict: Callable[[Floats], Floats], table: Table, cells: Floats
) -> WordEffects:
    """Return how much higher each row's predictions are with a word than without it."""
    values = predict(cells)
    found: WordEffects = [[{} for _ in row] for row in values]
    for at, feature in encoding.texts.items():
        texts, of_rows = distinct_texts(table[feature.name])
        for block in row_blocks(len(cells), ROWS_AT_ONCE):
            rows = range(len(cells))[block]
            each = [_longest(*feature.vocabulary.parts(texts[of_rows[row]])) for row in rows]
            counts = [len(words) for words, _ in each]
            without = np.repeat(cells[block], counts, axis=0)
            without[:, encoding.text_cells[at][:-2]] -= np.vstack([parts for _, parts in each])
            effects = np.repeat(values[block], counts, axis=0) - predict(without)
            for row, (words, _), own in zip(
                rows, each, np.split(effects, np.cumsum(counts)), strict=False
            ):
                for by_text, of_output in zip(found[row], own.T, strict=True):
                    by_text[feature.name] = _largest(words, of_output)
    return found


def _longest(words: list[str], parts: Floats) -> tuple[list[str], Floats]:
    lengths = np.linalg.norm(parts, axis=1)
    kept = np.argsort(-lengths, kind="stable")[: min(MOST_TRIED, np.count_nonzero(lengths))]
    return [words[at] for at in kept], parts[kept]


def _largest(words: list[str], effects: Floats) -> dict[str, float]:
    order = np.argsort(-np.abs(effects), kind="stable")[:MOST_REPORTED]
    return {unicodedata.normalize("NFC", words[at]): float(effects[at]) for at in order}
