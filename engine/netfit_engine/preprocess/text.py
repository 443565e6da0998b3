"""A column of text as a feature: the sum of the learned vectors of its words.

A word that training did not meet is the sum of its runs of letters, as in fastText (Bojanowski and
others, 2017). Pairs of adjacent words have vectors too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.blocks import row_blocks
from netfit_engine.table.columns import Categorical, Column, as_categorical, label_text
from netfit_engine.table.document import Document, Section
from netfit_engine.table.words import runs_of, words_of

TEXTS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`vectors` (terms + runs, E) has a row for each of the `terms`, and then each of the `runs`.

    A term is a word, or two words with a space between them.
    """

    terms: tuple[str, ...]
    runs: tuple[str, ...]
    vectors: Floats = field(repr=False)

    @classmethod
    def joined(cls, parts: Sequence["Vocabulary"]) -> "Vocabulary":
        """Return one whose vector for any text is those of the `parts`, side by side."""
        terms = tuple(dict.fromkeys(term for part in parts for term in part.terms))
        runs = tuple(dict.fromkeys(run for part in parts for run in part.runs))
        columns = [part._sums(part._rows_for(terms, runs)) for part in parts]
        return cls(terms, runs, np.hstack(columns).round(12))

    def cells(self, texts: Sequence[str]) -> Floats:
        """Return each text's vector, its length and its familiarity (N, E + 2).

        The vector is divided by the root of the number of words, whose logarithm is the length.
        The familiarity is the share of the words that are known, in which an unknown one counts
        by the share of its runs that are. A text without words has a vector of NaN.
        """
        find, runs_for = self._terms.get, cache(self._runs_for)
        each, figures = [], []
        for words in map(words_of, texts):
            rows = [row for row in map(find, words) if row is not None]
            known: float = len(rows)
            for word in words if known < len(words) else ():
                if word not in self._terms:
                    own, share = runs_for(word)
                    rows += own
                    known += share
            each.append(rows + [row for row in map(find, pairwise(words)) if row is not None])
            figures.append((len(words), known))
        lengths, known_words = np.array(figures).reshape(-1, 2).T[:, :, None]
        counts = np.maximum(lengths, 1)
        cells = np.hstack(
            [self._sums(each) / np.sqrt(counts), np.log(counts), known_words / counts]
        )
        cells[lengths[:, 0] == 0, :-2] = np.nan
        return cells

    def parts(self, text: str) -> tuple[list[str], Floats]:
        """Return the text's distinct words, and what each adds (n, E) to its vector.

        A pair counts half for each of its words.
        """
        words, own, shared = words_of(text), defaultdict[str, list[int]](list), defaultdict(list)
        rows_for = cache(self._rows_of_word)
        for word in words:
            own[word] += rows_for(word)
        for pair in filter(self._terms.__contains__, pairwise(words)):
            for word in pair:
                shared[word].append(self._terms[pair])
        sums = self._sums(list(own.values())) + self._sums([shared[word] for word in own]) / 2
        return list(own), sums / np.sqrt(max(len(words), 1))

    def _rows_for(self, terms: Sequence[str], runs: Sequence[str]) -> list[list[int]]:
        """Return the rows of `vectors` that each of these terms and runs comes to."""
        keys = (_key(term) for term in terms)
        of_terms = [self._rows_of_word(key) for key in keys]
        return of_terms + [[self._runs[run]] if run in self._runs else [] for run in runs]

    def _rows_of_word(self, word: str | tuple[str, ...]) -> list[int]:
        if word in self._terms:
            return [self._terms[word]]
        return self._runs_for(word)[0] if isinstance(word, str) else []

    def _runs_for(self, word: str) -> tuple[list[int], float]:
        """Return the rows of the word's known runs, and their share of all its runs."""
        runs = runs_of(word)
        rows = [row for row in map(self._runs.get, runs) if row is not None]
        return rows, len(rows) / len(runs)

    def _sums(self, each: list[list[int]]) -> Floats:
        rows = np.array([row for own in each for row in own], np.int32)
        ends = np.cumsum([0, *map(len, each)], dtype=np.int32)
        counts = csr_array((np.ones(len(rows)), rows, ends), (len(each), len(self.vectors)))
        return np.asarray(counts @ self.vectors)

    @cached_property
    def _terms(self) -> dict[str | tuple[str, ...], int]:
        return {_key(term): row for row, term in enumerate(self.terms)}

    @cached_property
    def _runs(self) -> dict[str, int]:
        return {run: row for row, run in enumerate(self.runs, len(self.terms))}


def _key(term: str) -> str | tuple[str, ...]:
    return tuple(term.split(" ")) if " " in term else term


@dataclass(frozen=True, eq=False)
class TextFeature:
    """Its cells are those of `Vocabulary.cells`. The first tells most about the target.

    All cells but the familiarity are inputs: each is clipped to its `limits` (2, E + 1), and has
    its `center` subtracted. An empty text gives zeros and, with `flag_missing`, a last input of 1.
    A text whose familiarity is `least_familiarity` or less is unfamiliar. `missing` lists the
    training table's markers of an empty text.
    """

    name: str
    vocabulary: Vocabulary
    center: Floats
    limits: Floats
    least_familiarity: float
    flag_missing: bool = False
    missing: tuple[str, ...] = ()
    type: ClassVar[Literal["text"]] = "text"
    format: ClassVar[None] = None
    units: ClassVar[tuple[str, ...]] = ()

    @property
    def cell_count(self) -> int:
        return len(self.center) + 1

    @property
    def width(self) -> int:
        return len(self.center) + self.flag_missing

    def cells(self, column: Column) -> Floats:
        """Return the cells (N, E + 2). Each distinct text is read once."""
        if isinstance(column, EmbeddedTexts) and column.feature.vocabulary is self.vocabulary:
            return column.cells
        texts, of_rows = distinct_texts(column)
        texts = ["" if text in self.missing else text for text in texts]
        blocks = row_blocks(len(texts), TEXTS_AT_ONCE) or [slice(0)]
        cells = np.concatenate([self.vocabulary.cells(texts[block]) for block in blocks])
        return np.asarray(cells[of_rows])

    def inputs(self, cells: Floats) -> Floats:
        """Return the inputs for its own cells. Exports record it, so it works on a `Symbol`."""
        is_missing = np.isnan(cells[:, :1])
        clipped = np.minimum(np.maximum(cells[:, :-1], self.limits[0]), self.limits[1])
        inputs = np.where(is_missing, 0.0, clipped - self.center)
        return np.concatenate([inputs, is_missing], axis=1) if self.flag_missing else inputs

    def novelty(self, cells: Floats) -> Floats:
        """Return a figure (N, 1) that is 1 or more for an unfamiliar text, and 0 for none."""
        unknown = (1 - cells[:, -1:]) / (1 - self.least_familiarity)
        return np.where(np.isnan(cells[:, :1]), 0.0, unknown)

    def joined(self, parts: Sequence["TextFeature"]) -> "TextFeature":
        """Return a feature whose cells hold the vectors of all the `parts`, in their order."""
        scales = np.hstack([np.vstack([one.center, one.limits])[:, :-1] for one in parts])
        scales = np.column_stack([scales, [self.center[-1], *self.limits[:, -1]]])
        vocabulary = Vocabulary.joined([one.vocabulary for one in parts])
        return replace(self, vocabulary=vocabulary, center=scales[0], limits=scales[1:])

    def to_document(self) -> Document:
        return {
            "name": self.name,
            "type": self.type,
            "terms": list(self.vocabulary.terms),
            "runs": list(self.vocabulary.runs),
            "vectors": self.vocabulary.vectors.tolist() or None,
            "center": self.center.tolist(),
            "limits": self.limits.tolist(),
            "least_familiarity": self.least_familiarity,
            "flag_missing": self.flag_missing,
            **({"missing": list(self.missing)} if self.missing else {}),
        }

    @classmethod
    def from_document(cls, section: Section) -> "TextFeature":
        own = cls.__dataclass_fields__.keys() - {"vocabulary", "format", "units"}
        section.allow_only(*sorted(own), "terms", "runs", "vectors")
        terms, runs, center = (
            *map(section.texts, ("terms", "runs")),
            section.array("center", (None,)),
        )
        if len(center) < 2:
            raise section.error("center", "must hold two numbers or more.")
        shape = len(terms) + len(runs), len(center) - 1
        vectors = section.array("vectors", shape) if shape[0] else np.zeros(shape)
        if (least := section.number("least_familiarity")) >= 1:
            raise section.error("least_familiarity", "must be below 1.")
        return cls(
            section.text("name"),
            Vocabulary(terms, runs, vectors),
            center,
            section.array("limits", (2, len(center))),
            least,
            section.flag("flag_missing"),
            section.texts("missing"),
        )


@dataclass(frozen=True)
class EmbeddedTexts(Categorical):
    """A training table's texts, with the `cells` that stand for them under one `feature`.

    The cells are cross-fitted, so no row's own target has shaped them.
    """

    feature: TextFeature
    cells: Floats

    def __getitem__(self, rows: Integers | Mask | slice) -> "EmbeddedTexts":
        return replace(self, codes=self.codes[rows], cells=self.cells[rows])

    def as_if_new(self) -> "EmbeddedTexts":
        """Return them with cells that are distributed as those of new rows will be.

        A text that occurs more than once would be known to the feature without its own row.
        """
        cells, plain = self.cells.copy(), Categorical(self.codes, self.levels)
        cells[plain.are_repeated] = self.feature.cells(plain[plain.are_repeated])
        return replace(self, cells=cells)


def distinct_texts(column: Column) -> tuple[list[str], Any]:
    """Return the texts that occur, of which a missing one is empty, and each row's among them."""
    labels = as_categorical(column)
    codes, of_rows = np.unique(labels.codes, return_inverse=True)
    return [
        label_text(labels.levels[code]) if code >= 0 else "" for code in codes.tolist()
    ], of_rows
