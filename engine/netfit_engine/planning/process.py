"""Which jobs train a Gaussian process, and how those use their rows."""

from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import given
from netfit_engine.families.registry import FAMILIES, PROCESS_BLEND
from netfit_engine.model.member import process_among
from netfit_engine.model.model import Model
from netfit_engine.planning.spec import OF_ONE_NETWORK, Blend, Spec

# The work grows as the cube of the rows. A parent's kind of model is kept for longer, since a
# change to a perceptron would make it worse just when rows were added.
MOST_ROWS, MOST_ROWS_WITH_PARENT = 300, 1000
FEWEST_GROUPS, MOST_FEATURES, MOST_TARGETS = 5, 50, 12
_BLEND = Blend(networks=tuple(model.type for model in PROCESS_BLEND))


def trains_process(spec: Spec) -> bool:
    """Of a planned spec. Without validation rows, no other blend has rows to be judged by."""
    return _names_process(spec) or (spec.model == _BLEND and spec.split.validation == 0)


def with_process(spec: Spec, rows: int, groups: int | None, parent: Model | None) -> Spec | None:
    """The spec of a job that names a Gaussian process, or gets one by default; else None."""
    may_be = parent is None or process_among(parent.members) is not None
    if may_be and _suits_process(spec, rows, groups, parent):
        spec = replace(spec, model=_BLEND, split=replace(spec.split, validation=0.0))
    if not trains_process(spec):
        if spec.split.leave_one_out:
            raise SpecError(
                "split.leave_one_out",
                "Only a Gaussian process can leave out each row. Use split.folds, or the model rbf "
                "with gaussian_process.",
            )
        return None
    if not may_be:
        raise SpecError("init_from", "That model is no Gaussian process. Leave init_from out.")
    if isinstance(spec.model, Blend) and (field := spec.first_set(*OF_ONE_NETWORK)):
        raise SpecError(
            field, f"A blend cannot work with this {field}. Leave it out, or name a model."
        )
    if (groups or rows) < 2:
        raise SpecError("split", "A Gaussian process needs 2 groups of rows to judge its errors.")
    labels = [name for name in spec.features or () if parent and name in parent.label_columns]
    categorical = tuple(dict.fromkeys((*spec.categorical, *labels)))
    return _with_split(replace(spec, categorical=categorical))


def _names_process(spec: Spec) -> bool:
    family = FAMILIES.get(spec.model.type)
    return family is not None and family.is_gaussian_process(spec.model)


def _suits_process(spec: Spec, rows: int, groups: int | None, parent: Model | None) -> bool:
    """Validation rows are there to stop a perceptron, and later rows call for a trend."""
    most = MOST_ROWS if parent is None else MOST_ROWS_WITH_PARENT // len(spec.targets) ** 0.5
    return (
        spec.model == Blend()
        and spec.task == "regression"
        and spec.first_set("loss", *OF_ONE_NETWORK) is None
        and spec.split.validation in ("auto", 0)
        and not spec.split.is_ordered
        and (groups or rows) >= FEWEST_GROUPS
        and rows <= max(most, MOST_ROWS)
        and len(spec.features or ()) <= MOST_FEATURES
        and len(spec.targets) <= MOST_TARGETS
    )


def _with_split(spec: Spec) -> Spec:
    split = replace(spec.split, validation=given(spec.split.validation, 0.0))
    is_plain = not (split.validation or split.folds or split.refit or split.is_ordered)
    if split.leave_one_out and not (is_plain and split.test in ("auto", 0)):
        raise SpecError(
            "split.leave_one_out",
            "leave_one_out learns from all rows and tests on all. It cannot go with held-out "
            "shares, folds, a refit or a split in order.",
        )
    if split.leave_one_out or (is_plain and split.test == "auto"):
        split = replace(split, test=0.0, leave_one_out=True)
    return replace(spec, split=split)
