"""Warns about new categories, which a model that inherits its parent's inputs cannot learn."""

import numpy as np

from netfit_engine.common.notices import Notice, listing
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.features import CategoricalFeature
from netfit_engine.table.columns import as_categorical, label_text


def unseen_category_warnings(parent: Model, examples: Examples) -> list[Notice]:
    """Return a notice for each feature of `parent` that has unknown labels in the examples."""
    notices = []
    for feature in parent.features:
        if not isinstance(feature, CategoricalFeature):
            continue
        column = examples.table[feature.name]
        if (is_new := feature.cells(column) == -1).any():
            labels = as_categorical(column)
            new = [label_text(labels.levels[code]) for code in np.unique(labels.codes[is_new])]
            message = (
                f"The init_from model has no input for {listing(new)} in "
                f"{listing([feature.name])}, so those rows count as of no category. To learn them, "
                "leave init_from out."
            )
            notices.append(Notice("new_categories", message, feature.name, int(is_new.sum())))
    return notices
