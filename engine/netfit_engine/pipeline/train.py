"""The one way from a table and a spec to a scored model."""

from dataclasses import replace

from netfit_engine.common.arrays import Integers
from netfit_engine.common.resources import Resources
from netfit_engine.common.threads import one_blas_thread
from netfit_engine.model.model import Model
from netfit_engine.pipeline.follow import follow_recipe
from netfit_engine.pipeline.forecasting.train import train_forecast
from netfit_engine.pipeline.joining import joined
from netfit_engine.pipeline.journal import Journal
from netfit_engine.pipeline.monotone import unconstrained, with_cost
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.result import Result
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.sharing import Exchange
from netfit_engine.pipeline.stages import Stages
from netfit_engine.planning.examples import table_for
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.survey import Job, Survey, survey
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import with_clocks
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.table.columns import Table
from netfit_engine.table.frames import Frame, local_clocks


def train(
    table: Frame,
    spec: Spec,
    *,
    resources: Resources | None = None,
    parent: Model | None = None,
    observer: Observer | None = None,
    checkpoint: bytes | None = None,
    row_numbers: Integers | None = None,
    exchange: Exchange | None = None,
) -> Result:
    """Train a model on a table, or go on from a `parent`, and return it with its scores.

    The `observer` follows the run, and its last `checkpoint` resumes one. Messages name rows by
    their `row_numbers`. Raises SpecError, TrainingError or UnreadableCheckpointError.
    """
    resources, journal = resources or Resources(), Journal(observer or Observer(), checkpoint)
    clocks = parent.clocks if parent else local_clocks(table)
    table = table_for(spec, table, parent, clocks)
    if spec.forecast is not None and parent is None:
        with one_blas_thread():
            result = train_forecast(table, spec, resources, journal, row_numbers)
        encoding = Encoding(with_clocks(result.model.features, clocks))
        return replace(result, model=replace(result.model, encoding=encoding))
    with one_blas_thread():
        recipe = plan_for_table(spec, table, resources, parent)
        job = Job(table, row_numbers, resources, recipe)
        surveyed, results = survey(job), list[Result]()
        journal.expect_layout(is_as_planned=surveyed.is_as_planned)
        count = len(surveyed.subjobs)
        twins = map(unconstrained, surveyed.subjobs) if recipe.spec.monotone else ()
        subjobs = [*surveyed.subjobs, *twins]
        for index, subjob in enumerate(subjobs):
            if index >= count and results[-1].stop_reason == "stopped":
                break
            own, prepared, cores = job.prepare(
                subjob.spec_after(results[-1].spec if results else None)
            )
            stages = Stages(prepared, own.parent)
            journal.begin(index, [stages.spec.transforms, stages.spec.warps])
            span = index / len(subjobs), (index + 1) / len(subjobs)
            runner = Runner(stages, journal, cores, exchange or Exchange(), span)
            results.append(follow_recipe(own, runner))
        result = _whole(surveyed, results[:count], table)
        if len(results) == 2 * count and results[-1].stop_reason != "stopped":
            result = with_cost(result, _whole(surveyed, results[count:], table))
            result = replace(result, seconds=journal.seconds, iterations=results[-1].iterations)
        if len(subjobs) > 1 or surveyed.is_composite:
            journal.observer.spec_chosen(result.spec)
    warnings = (*recipe.warnings, *surveyed.notices, *result.warnings)
    model = _with_formats(result.model, parent) if parent and not recipe.parent else result.model
    model = replace(model, encoding=Encoding(with_clocks(model.features, clocks)))
    # A network that goes on from a parent keeps its centres, which may be rows of another table.
    inherited = recipe.parent.training_rows_held if recipe.parent and model.center_count else 0
    model = replace(model, known_rows_held=max(len(result.held_rows), inherited))
    return replace(result, model=model, warnings=tuple(dict.fromkeys(warnings)))


def _whole(surveyed: Survey, results: list[Result], table: Table) -> Result:
    return joined(surveyed, results, table) if surveyed.is_composite else results[0]


def _with_formats(model: Model, parent: Model) -> Model:
    """A parent's callers go on writing their dates and numbers as they did."""
    earlier = {feature.name: feature for feature in parent.features}
    features = tuple(
        replace(one, missing=earlier[one.name].missing)
        if isinstance(one, TextFeature)
        else replace(one, format=earlier[one.name].format, missing=earlier[one.name].missing)
        for one in model.features
    )
    return replace(model, encoding=Encoding(features))
