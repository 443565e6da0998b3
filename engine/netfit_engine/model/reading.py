"""Reads the parts of a model from its JSON document."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from netfit_engine.common.notices import listing
from netfit_engine.families.registry import Correction
from netfit_engine.model.composite import Composite, WholeModel, fields_of
from netfit_engine.model.imputation import Imputer
from netfit_engine.model.member import Member
from netfit_engine.model.novelty import Novelty
from netfit_engine.model.posterior_width import PosteriorWidth
from netfit_engine.model.profile import read_profile
from netfit_engine.model.promises import Promises
from netfit_engine.model.relations import Relation
from netfit_engine.model.row_width import RowWidth
from netfit_engine.model.threshold import Threshold
from netfit_engine.model.trend import Trend
from netfit_engine.model.uncertainty import ClassSets, ConstantWidth, Uncertainty
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import feature_from_document
from netfit_engine.preprocess.targets import ClassTarget, Targets, targets_from_document
from netfit_engine.table.document import Section

FORMAT_VERSION = 1
UNCERTAINTIES: dict[str, type[Uncertainty]] = {
    "row_width": RowWidth,
    "posterior": PosteriorWidth,
    "class_sets": ClassSets,
}


M = TypeVar("M", bound=WholeModel)
_OF_ANY_MODEL = (
    "format_version",
    "features",
    "targets",
    "as_list",
    "classes",
    "novelty",
    "decision",
    "relations",
    "monotone",
    "monotone_class",
    "bounds",
    "profile",
    "training_rows_held",
)
_OF_NETWORKS = (
    "members",
    "sharpness",
    "correction",
    "held_out_errors",
    "uncertainty",
    "imputation",
    "trend",
)


def derived_numbers(document: object) -> int:
    """Count the numbers that a model holds beyond those of its document, without reading it.

    They grow with the square of a Gaussian process's centres, and of the components of `novelty`.
    A forecast has a cell for each series and step, in half the memory of those.
    """
    count, unseen = 0, [document]
    while unseen:
        node = unseen.pop()
        if isinstance(node, list) and node and isinstance(node[0], dict):
            unseen += node
        elif isinstance(node, dict):
            sizes = {key: len(value) for key, value in node.items() if isinstance(value, list)}
            count += sizes.get("processes", 0) * sizes.get("centers", 0) ** 2
            count += sizes.get("features", 0) * sizes.get("means", 0) ** 2
            if "target" in sizes and isinstance(steps := node.get("steps"), int):
                columns = node.get("columns")
                count += (
                    sizes["target"]
                    * steps
                    * (1 + len(columns) if isinstance(columns, dict) else 1)
                    // 2
                )
            unseen += node.values()
    return count


def check_version(section: Section) -> None:
    if section.number("format_version") != FORMAT_VERSION:
        raise section.error(
            "format_version", f"must be {FORMAT_VERSION}; a later one needs a later netfit."
        )


def read_model(section: Section, build: Callable[..., M]) -> M:
    """Return what `build` makes of the fields of a `Model`."""
    check_version(section)
    is_composite = section.has("submodels")
    section.allow_only(*_OF_ANY_MODEL, *(("submodels",) if is_composite else _OF_NETWORKS))
    encoding = Encoding(tuple(map(feature_from_document, section.sections("features"))))
    output = targets_from_document(section)
    names = Counter([*(feature.name for feature in encoding.features), *output.names])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise section.error("features", f"and targets repeat the name {listing(repeated)}.")
    if is_composite:
        read = partial(read_model, build=build)
        fields = fields_of(Composite.from_document(section, encoding, output, read))
    else:
        fields = _read_networks(section, encoding, output)
    if section.has("novelty"):
        fields["novelty"] = Novelty.from_document(section.section("novelty"), encoding)
    if section.has("decision"):
        fields["threshold"] = Threshold.from_document(section, output)
    if section.has("profile"):
        fields["profile"] = read_profile(section.section("profile"), encoding)
    if section.has("training_rows_held"):
        fields["known_rows_held"] = section.position("training_rows_held", 2**53)
    if section.has("relations"):
        described = section.sections("relations")
        fields["relations"] = tuple(Relation.from_document(one, encoding) for one in described)
    promises = Promises.from_document(section, encoding, output)
    return build(encoding=encoding, output=promises.held(output), promises=promises, **fields)


def _read_networks(section: Section, encoding: Encoding, output: Targets) -> dict[str, Any]:
    """Return the fields of a model that answers by its own networks."""
    members = tuple(
        Member.from_document(member, encoding, output) for member in section.sections("members")
    )
    if math.isinf(sum(member.weight for member in members)):
        raise section.error("members", "must have weights with a finite sum.")
    fields: dict[str, Any] = {"members": members}
    fields["uncertainty"] = _read_uncertainty(section, encoding, output, members)
    if section.has("sharpness"):
        if not isinstance(output, ClassTarget):
            raise section.error("sharpness", "is for classifiers.")
        fields["sharpness"] = section.number("sharpness", positive=True)
    if section.has("correction"):
        described = section.section("correction")
        fields["correction"] = Correction.from_document(described, encoding.width, output.width)
    if section.has("imputation"):
        described = section.section("imputation")
        fields["imputer"] = Imputer.from_document(described, encoding, len(output.names))
    if section.has("trend"):
        fields["trend"] = Trend.from_document(section.section("trend"), encoding, output)
    return fields


def _read_uncertainty(
    model: Section, encoding: Encoding, targets: Targets, members: Sequence[Member]
) -> Uncertainty | None:
    if model.has("uncertainty"):
        kind = UNCERTAINTIES[model.section("uncertainty").one_of("type", UNCERTAINTIES)]
        return kind.from_document(model, encoding.width, targets, members)
    if model.has("held_out_errors"):
        return ConstantWidth.from_document(model, encoding.width, targets)
    return None
