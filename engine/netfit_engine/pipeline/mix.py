"""Makes one model of the candidates that have lasted through a race."""

from dataclasses import replace
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.threads import in_order
from netfit_engine.defaults import LEAST_SHARE, NOISY
from netfit_engine.model.ensemble import Ensemble, adjusted
from netfit_engine.pipeline.candidates import Field
from netfit_engine.pipeline.trained import Trained
from netfit_engine.planning.spec import Blend
from netfit_engine.postprocess import correction
from netfit_engine.postprocess.intervals import LeftOut
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.validation.mixing import Mix, cross_fitted


def finalists(field: Field) -> Field:
    """Return the field of those that earn their place in the model, the largest share first."""
    kept = field.keeping(field.shares >= min(LEAST_SHARE, field.shares.max()))
    shares = {one.key: share for one, share in zip(field.candidates, field.shares, strict=True)}
    return replace(field, candidates=sorted(kept, key=lambda one: -shares[one.key]))


@np.errstate(over="ignore", invalid="ignore")
def mix(field: Field, threads: int, *, is_stopped: bool) -> Trained:
    """Return the model of the field's finalists. A job that is stopped gets no correction."""
    field = finalists(field)
    stage, template = field.stage, field.stage.encoder.template
    mixed = Mix.fit(field.held_out, field.outputs, field.priors)
    outcomes = [outcome for one in field.candidates for outcome in one.members]
    members = tuple(
        replace(outcome.member, weight=float(share) / len(one.members))
        for one, share in zip(field.candidates, mixed.shares, strict=True)
        for outcome in one.members
    )
    sharpness = None if mixed.sharpness == 1 else mixed.sharpness
    model = replace(template, members=members, sharpness=sharpness)
    outputs = [mixed(field.outputs), cross_fitted(field.held_out, field.outputs, field.priors)]
    left_out, setting, corrected = _left_out(field, mixed, outputs[1]), None, None
    spec = stage.encoder.examples.spec
    # A correction goes up and down with the errors of nearby rows.
    may_correct = cast(Blend, spec.model).correction and not (is_stopped or spec.monotone)
    has_folds = all(one.outcomes for one in field.candidates)
    # The model of an exact law is to stay smooth.
    is_noisy = field.held_out.is_classifier or 2 * field.held_out.cost(outputs[0]) > NOISY
    if may_correct and has_folds and is_noisy and len(stage.learned) <= correction.MOST_ROWS:
        setting, shifts = _correction(field, mixed, threads)
    if setting is not None:
        outputs = [adjusted(one, mixed.sharpness and 1.0, shifts) for one in outputs]
        found, corrected = setting.correction(stage.encoder, model.ensemble, stage.learned, threads)
        model = replace(model, correction=found)
    order = np.argsort(field.rows)
    validated, tested = (
        Predicted(field.rows[order], template.output.decode(one[order])) for one in outputs
    )
    has_test_rows = len(stage.folds[0].test) > 0
    return Trained(
        model,
        stage.encoder.examples,
        outcomes,
        stage.learned,
        validated,
        None if has_test_rows else tested,
        left_out,
        setting,
        corrected,
    )


def _left_out(field: Field, mixed: Mix, outputs: Floats) -> LeftOut | None:
    """Return the variances that are expected of the errors, if a posterior gives the intervals."""
    for candidate in field.candidates if field.is_short else field.candidates[:1]:
        if candidate.whole and (found := candidate.whole.fit.cross_validated):
            variances = found.variances[np.searchsorted(field.stage.learned, field.rows)]
            disagreement = np.tensordot(mixed.shares, (field.outputs - outputs) ** 2, 1)
            return LeftOut(field.rows, outputs, variances + disagreement)
    return None


def _correction(field: Field, mixed: Mix, threads: int) -> tuple[correction.Setting | None, Floats]:
    """Return the correction's setting, and by how much it shifts the held-out outputs."""
    encoder, folds = field.stage.encoder, field.stage.folds[: field.depth]
    shares = list(zip(field.candidates, mixed.shares.tolist(), strict=True))
    ensembles = [
        Ensemble([replace(c.outcomes[at].member, weight=s) for c, s in shares], mixed.sharpness)
        for at in range(field.depth)
    ]
    if (setting := correction.best_setting(encoder, folds, ensembles, threads)) is None:
        return None, np.zeros(0)
    shifts: list[Floats] = []
    for fold, ensemble in zip(folds, ensembles, strict=True):
        found, x = (
            setting.correction(encoder, ensemble, fold.train, threads)[0],
            encoder.rows(fold.validation).x,
        )
        shifts += in_order(
            found, [x[block] for block in encoder.template.encoding.blocks(len(x))], threads
        )
    return setting, np.concatenate(shifts)
