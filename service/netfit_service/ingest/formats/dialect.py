"""Detects the dialect of a text file: its delimiter, quotes and escapes."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from netfit_service.ingest.layout.header import Record, is_number
from netfit_service.ingest.problems import refusal

WHITESPACE = " "
_SAMPLE_LINES = 50
_SAMPLE_LENGTH = 20_000

# The `csv` module's limit is global to the process. `max_cell_length` limits cells instead.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str | None = None
    # The prefix of comment lines, which are ignored anywhere in the file.
    comment: str | None = None

    def records(self, lines: Iterable[str], first_line: int) -> Iterator[tuple[Record, int]]:
        """Yield each record with the number of lines that have been read up to its end."""
        taken: list[str] = []

        def take() -> Iterator[str]:
            for line in lines:
                if self.comment and line.lstrip().startswith(self.comment):
                    line = "\n"
                elif self.delimiter == WHITESPACE:
                    line = line.replace("\t", " ").strip() + "\n"
                taken.append(line)
                yield line

        count = 0
        for cells in self._reader(take(), strict=False):
            if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                self._check_quotes(taken, first_line + count)
            yield Record(first_line + count, cells), count + len(taken)
            count += len(taken)
            taken.clear()

    def _reader(self, lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )

    def _check_quotes(self, lines: list[str], line: int) -> None:
        # An unclosed quote swallows the rows after it, so a multi-line cell is parsed strictly.
        padding = re.compile(rf"(?<={self.quote}) +(?=[{re.escape(self.delimiter)}\r\n])")
        try:
            next(self._reader((padding.sub("", text) for text in lines), strict=True))
        except csv.Error:
            raise refusal(
                "unclosed_quote",
                f"A cell opens with {self.quote} and is not closed. Close it, and write any "
                f"{self.quote} inside a quoted cell twice.",
                line,
            ) from None


def find_dialect(head: Sequence[str], delimiter: str | None, decimal: str | None = None) -> Dialect:
    """Detect the dialect from a file's first lines. `delimiter` is None unless it is known."""
    import clevercsv  # Slow to import, and only the API needs it.

    # Titles are at the top, so the sample is from the end of the head.
    lines = [_unpadded(line) for line in head if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    delimiter = delimiter or _between_decimal_commas(lines, decimal)
    first, count = lines[0], max(2, min(_SAMPLE_LINES, _SAMPLE_LENGTH // max(map(len, lines))))
    lines = [line[:_SAMPLE_LENGTH] for line in lines[-count:]]
    sample = "\n".join(lines).replace("\0", "")
    found = clevercsv.Detector().detect(sample, delimiters=delimiter or ",;\t| ")
    if delimiter is None:
        if found is None:
            raise refusal(
                "unknown_delimiter",
                "The file does not show what parts its columns. Set `delimiter`.",
            )
        delimiter = found.delimiter or ","
        if delimiter == WHITESPACE:
            delimiter = _instead_of_spaces(first, lines) or delimiter
    quote = "'" if found and found.quotechar == "'" else '"'
    is_escaped = found and found.escapechar == "\\" and f"\\{quote}" in sample
    return Dialect(delimiter, quote, "\\" if is_escaped else None)


def _between_decimal_commas(lines: Sequence[str], decimal: str | None) -> str | None:
    """Return the delimiter of rows such as `1,5 2,5`, whose commas are decimal marks, or None."""
    number = r"[-+]?[0-9]+(,[0-9]+)?([eE][-+]?[0-9]+)?"
    is_header_split = "," in lines[0] and not lines[0][-1:].isdigit()
    if len(lines) > 1 and all(re.fullmatch(f"{number}( {number})*", line) for line in lines[1:]):
        if all(re.search(",[0-9]+ [-0-9]+,", line) for line in lines[1:]) and not is_header_split:
            return WHITESPACE
        if decimal == "," and "," not in lines[0] and " " not in lines[-1]:
            return ";"
    return None


def _unpadded(line: str) -> str:
    """Collapse the padding between aligned columns to one space, so that they look regular."""
    padding = r"[ \t]+" if re.search(r"[0-9]  +[-.0-9]", line) else " +"
    return re.sub(padding, " ", line.strip(" \r\n"))


def _instead_of_spaces(first: str, lines: Sequence[str]) -> str | None:
    """Return the real delimiter if the spaces lie inside cells, as in `98.564 €,11`, or None."""
    if " " not in first:
        for mark in ",;\t|":
            if mark in first and all(line.count(mark) >= first.count(mark) for line in lines):
                return mark
    return "," if _is_one_column_of_words(lines) else None


def _is_one_column_of_words(lines: Sequence[str]) -> bool:
    rows = [line.split() for line in lines]
    is_rectangle = len(set(map(len, rows))) == 1 or '"' in lines[-1]
    return not is_rectangle and not any(is_number(word) for row in rows[1:] for word in row)
