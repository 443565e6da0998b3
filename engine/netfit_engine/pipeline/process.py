"""Trains a Gaussian process on all of a partition's rows, with perceptrons if they help it.

A process takes a function to be equally smooth everywhere. Perceptrons do better at a step or a
kink, so one is trained without each fold, for as long as those keep up with it on their folds.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.base import Folds, NetworkSpec
from netfit_engine.model.model import Model
from netfit_engine.pipeline.trainer import Fitted, LeftOut, Trained, Trainer, weighted
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.validation.held_out import PICKS, HeldOut
from netfit_engine.validation.splits import Partition

# On fewer rows, held-out errors cannot tell a better perceptron from a lucky one.
FEWEST_FOR_RIVAL = 50
# One is tried if over this share of a target's variance is left, in errors of such a kurtosis.
EXPLAINED, HEAVY_TAILS = 1e-3, 4.0
# The cost, over that of the process, at which perceptrons are given up: after each fold.
BEHIND = (4.0, 2.5, 2.0, 2.0, 2.0)
FEWEST_PICKS = 3


def train_process(
    trainer: Trainer,
    networks: Sequence[NetworkSpec[Any]],
    folds: Sequence[Partition],
    parent: Model | None,
) -> Trained:
    """`networks` are the process and any rival. Each training row is in one of the folds' tests."""
    bag, groups = trainer.bags[0], trainer.encoder.examples.groups
    of_rows = np.zeros(len(bag.train), np.intp)
    for index, fold in enumerate(folds):
        of_rows[np.searchsorted(bag.train, fold.test)] = index
    own_groups = bag.train if groups is None else groups[bag.train]
    process = trainer.fit(
        networks[0], bag, 0, is_alone=True, folds=Folds(of_rows, own_groups), parent=parent
    )
    found = process.fit.cross_validated
    assert found is not None
    members, left_out = [process], LeftOut(bag.train, found.outputs, found.variances)
    if len(networks) > 1 and len(bag.train) >= FEWEST_FOR_RIVAL:
        members, left_out = _with_rivals(trainer, networks[1], folds, process, left_out)
    trained = trainer.joined(members, [process])
    model = _with_formats(trained.model, parent) if parent else trained.model
    return replace(trained, model=model, left_out=left_out)


def _with_formats(model: Model, parent: Model) -> Model:
    """A parent's callers go on writing their dates and numbers as they did."""
    earlier = {feature.name: feature for feature in parent.features}
    features = tuple(
        replace(one, format=earlier[one.name].format, missing=earlier[one.name].missing)
        for one in model.features
    )
    return replace(model, encoding=Encoding(features))


def _with_rivals(
    trainer: Trainer,
    network: NetworkSpec[Any],
    folds: Sequence[Partition],
    process: Fitted,
    left_out: LeftOut,
) -> tuple[list[Fitted], LeftOut]:
    rows, own, alone = left_out.rows, left_out.outputs, ([process], left_out)
    encoded = trainer.encoder.rows(rows)
    if not _may_have_kinks(own - encoded.y, encoded.y):
        return alone
    rivals: list[Fitted] = []
    outputs: Floats = np.full(own.shape, np.nan)
    for fold, most in zip(folds, BEHIND, strict=False):
        if trainer.run.should_stop() or trainer.run.is_out_of_time:
            return alone
        fit = partial(Trainer.fit, network=network, bag=fold, index=1 + len(rivals))
        if (rival := trainer.attempt(fit)) is None:
            return alone
        rivals.append(rival)
        places = np.searchsorted(rows, fold.test)
        outputs[places] = rivals[-1].member.predict(encoded.x[places])
        is_judged = ~np.isnan(outputs[:, 0])
        judges = HeldOut(trainer.encoder.rows(rows[is_judged]), is_classifier=False)
        if not judges.cost(outputs[is_judged]) < most * judges.cost(own[is_judged]):
            return alone
    # The process keeps a share, since its posterior gives the intervals.
    picks = min(judges.picks([own, outputs])[1], PICKS - 1)
    if picks < FEWEST_PICKS or trainer.run.stopped:
        return alone
    share = picks / PICKS
    mixed, decode = own + share * (outputs - own), trainer.encoder.template.output.decode
    # What helps the small values of a logarithm may still harm the large ones, which count more.
    actual = decode(encoded.y)
    if _scaled_error(decode(mixed), actual) > _scaled_error(decode(own), actual):
        return alone
    members = [weighted(process, 1 - share), *(weighted(r, share / len(rivals)) for r in rivals)]
    disagreement = share * (1 - share) * (outputs - own) ** 2
    return members, LeftOut(rows, mixed, left_out.variances + disagreement)


def _scaled_error(values: Floats, actual: Floats) -> float:
    variances = actual.var(axis=0)
    return float((((values - actual) ** 2).mean(axis=0) / np.where(variances, variances, 1)).sum())


def _may_have_kinks(errors: Floats, y: Floats) -> bool:
    """Noise spreads the errors over all rows, and a kink heaps them on the few beside it."""
    squares, fourths = (errors**2).mean(axis=0), (errors**4).mean(axis=0)
    return bool(
        ((squares > EXPLAINED * y.var(axis=0)) & (fourths > HEAVY_TAILS * squares**2)).any()
    )
