"""The default job on tables whose words matter, against two ways to give CatBoost their text."""

from collections.abc import Sequence

from benchmarks._boosting import compare

PEERS = ("skrub with CatBoost", "CatBoost with text features")


def measure(tables: Sequence[str] = ("holdout/text",), splits: int = 3) -> str:
    return f"""## Tables with text

This is the method of the first section, with {splits} of its splits for each table. netfit is not
told which columns hold text. One peer is skrub's `TableVectorizer` before CatBoost, and the other
is CatBoost with those columns as its `text_features`.

{compare(tables, splits, {}, PEERS)}"""
