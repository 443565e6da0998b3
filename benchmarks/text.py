"""The default job on tables whose words matter, against two ways to give CatBoost their text."""

from collections.abc import Sequence

from benchmarks._boosting import compare
from benchmarks.harness.catalogue import public_tables

# CatBoost makes text features for each class, and did not finish this table of twelve in 10
# minutes.
TOO_SLOW = "videogame_genre"


def measure(tables: Sequence[str] = ("holdout/text",), splits: int = 3) -> str:
    quick = [one.name for one in public_tables(tables) if one.name != TOO_SLOW]
    return f"""## Tables with text

This is the method of the first section, with {splits} splits of each table. netfit is not told
which columns hold text. The peer is skrub's `TableVectorizer` before CatBoost.

{compare(tables, splits, {}, ["skrub with CatBoost"])}

### Against CatBoost's own text features

CatBoost is given those columns as its `text_features`, on the first split. It did not finish
{TOO_SLOW} within ten minutes, so that table is left out.

{compare(quick, 1, {}, ["CatBoost with text features"])}"""
