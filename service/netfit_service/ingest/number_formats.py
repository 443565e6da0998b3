"""How a column's numbers were written, which a model remembers in order to read them again."""

import re
from dataclasses import dataclass
from typing import cast

from netfit_service.ingest.options import Decimal

_EXAMPLE = re.compile(r"1([., '])?234(?:([.,])5)?([%$€£¥₹])?")


@dataclass(frozen=True)
class NumberFormat:
    """A mark is None if the table did not show it. `symbol` is a currency's, or the percent sign.

    It is stored as an example of itself, such as `1.234,5€` or `1234.5%`.
    """

    decimal: Decimal | None = None
    thousands: str | None = None
    symbol: str | None = None

    def __str__(self) -> str:
        fraction = f"{self.decimal}5" if self.decimal else ""
        return f"1{self.thousands or ''}234{fraction}{self.symbol or ''}"

    @classmethod
    def parse(cls, example: str | None) -> "NumberFormat | None":
        if not (match := _EXAMPLE.fullmatch(example or "")):
            return None
        return cls(cast(Decimal | None, match[2]), match[1], match[3])

    @property
    def is_plain(self) -> bool:
        """Whether programs write numbers in the same way."""
        return self.decimal != "," and not self.thousands and not self.symbol

    def decimal_beside(self, mark: Decimal) -> Decimal | None:
        """Return the decimal mark of a number such as `1.234` or `1,234`, whose only mark is this.

        The answer depends on no other row. It is None if training did not use the mark.
        """
        if mark == self.thousands:
            return "," if mark == "." else "."
        return mark if mark == self.decimal else None
