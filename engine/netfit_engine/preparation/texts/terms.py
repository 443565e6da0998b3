"""The TF-IDF matrix of some texts, over their words, pairs of words and runs of letters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.blocks import row_blocks
from netfit_engine.defaults import MOST_TERMS, ROWS_PER_TERM
from netfit_engine.preprocess.text import TEXTS_AT_ONCE, Vocabulary
from netfit_engine.table.words import runs_of, words_of


@dataclass(frozen=True)
class TermMatrix:
    """The matrix (texts, terms + runs), as the product of `counts` and `weights`.

    `counts` has a column for every word that occurs and for each pair that is kept, and `weights`
    leads from those to the terms and runs that are kept. The product is several times as large as
    its factors, so it is never formed. `term_columns` are the columns of the `terms` in `counts`.
    """

    counts: csr_array
    weights: csr_array
    terms: tuple[str, ...]
    runs: tuple[str, ...]
    term_columns: Integers
    run_weights: Floats

    @classmethod
    def of(cls, texts: Sequence[str], rows: Integers) -> "TermMatrix":
        """Return the matrix of these distinct texts, each of which fills so many `rows`."""
        words, of_words = _counted(map(words_of, texts))
        runs, runs_of_words = _counted(map(runs_of, words))
        pairs, of_pairs = _counted_pairs(of_words)
        scales = np.diff(of_words.indptr).clip(min=1) ** -0.5
        same = eye_array(len(words), dtype="f4", format="csr")
        kept_words, word_weights = _weighted(of_words, same, rows, scales)
        kept_runs, run_weights = _weighted(of_words, runs_of_words, rows, scales)
        all_pairs = eye_array(len(pairs), dtype="f4", format="csr")
        kept_pairs, pair_weights = _weighted(of_pairs, all_pairs, rows, scales)
        counts = diags_array(scales) @ block_array([[of_words, of_pairs[:, kept_pairs]]])
        kept = eye_array(len(kept_pairs))
        weights = block_array(
            [[same[:, kept_words], None, runs_of_words[:, kept_runs]], [None, kept, None]]
        ) @ diags_array(np.concatenate([word_weights, pair_weights, run_weights]))
        terms = [words[at] for at in kept_words]
        terms += [f"{words[first]} {words[second]}" for first, second in pairs[kept_pairs].tolist()]
        return cls(
            csr_array(counts, dtype="f4"),
            csr_array(weights, dtype="f4"),
            tuple(terms),
            tuple(runs[at] for at in kept_runs),
            np.concatenate([kept_words, len(words) + np.arange(len(kept_pairs))]),
            run_weights,
        )

    @property
    def width(self) -> int:
        return len(self.terms) + len(self.runs)

    def times(self, vectors: Floats) -> Floats:
        return np.asarray(self.counts @ (self.weights @ vectors))

    def transposed_times(self, values: Floats) -> Floats:
        return np.asarray(self.weights.T @ (self.counts.T @ values))

    def vocabulary(self, vectors: Floats, decimals: int) -> Vocabulary:
        """Return the vocabulary that gives each text its row of `times(vectors)`."""
        of_terms = self.weights[self.term_columns] @ vectors
        of_runs = self.run_weights[:, None] * vectors[len(self.terms) :]
        joined = np.vstack([of_terms, of_runs]).astype(np.float64).round(decimals)
        return Vocabulary(self.terms, self.runs, joined)


def _counted(lists: Iterable[list[str]]) -> tuple[list[str], csr_array]:
    """Return the distinct strings, and a matrix with an entry for each in each list, in order."""
    numbers, columns, ends = defaultdict[str, int](count().__next__), list[int](), [0]
    for strings in lists:
        columns += map(numbers.__getitem__, strings)
        ends.append(len(columns))
    entries = np.ones(len(columns), "f4"), np.array(columns, np.int32), np.array(ends, np.int32)
    return list(numbers), csr_array(entries, (len(ends) - 1, len(numbers)))


def _counted_pairs(of_words: csr_array) -> tuple[Integers, csr_array]:
    """Return the distinct pairs (P, 2) of adjacent words, and their counts in each text."""
    (texts, size), words = of_words.shape, of_words.indices.astype(np.int64)
    owners = np.repeat(np.arange(texts), np.diff(of_words.indptr))
    is_pair = owners[1:] == owners[:-1]
    keys, columns = np.unique((words[:-1] * size + words[1:])[is_pair], return_inverse=True)
    entries = np.ones(len(columns), "f4"), (owners[1:][is_pair], columns)
    return np.column_stack(np.divmod(keys, size or 1)), csr_array(entries, (texts, len(keys)))


def _weighted(
    counts: csr_array, parts: csr_array, rows: Integers, scales: Floats
) -> tuple[Integers, Floats]:
    """Return the columns of `counts @ parts` that enough rows have, and their weights.

    The weights are inverse document frequencies, scaled so that a row's mean square is 1.
    """
    frequencies, squares = np.zeros((2, parts.shape[1]))
    for block in row_blocks(len(rows), TEXTS_AT_ONCE):
        own = counts[block] @ parts
        frequencies += rows[block] @ own.sign()
        squares += (rows * scales**2)[block] @ own.power(2)
    commonest = np.argsort(-frequencies, kind="stable")[:MOST_TERMS]
    kept = commonest[frequencies[commonest] >= ROWS_PER_TERM]
    weights = 1 + np.log(rows.sum() / frequencies[kept])
    return kept, weights / (np.sqrt(squares[kept] @ weights**2 / rows.sum()) or 1.0)
