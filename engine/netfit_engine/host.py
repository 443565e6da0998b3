"""What the service needs of the engine beyond its public names. This is not a public API."""

from netfit_engine.analysis.design.plan import MOST_RUNS
from netfit_engine.analysis.design.problem import MOST_ITEMS, MOST_LINEAR, MOST_SECONDS
from netfit_engine.analysis.drift import Tally, count_drifted, drift_of, profile_of
from netfit_engine.analysis.evaluation import scorable_rows, segments_of
from netfit_engine.analysis.held_out import held_out_bounds
from netfit_engine.analysis.made_up import made_up_inputs, predicted_targets
from netfit_engine.analysis.scored import ScoredRows, is_clearly_worse
from netfit_engine.analysis.separability.analysis import (
    MOST_DIMENSIONS,
    MOST_ROWS,
    MOST_VALUES,
    Finding,
    analyze,
    plan_columns,
)
from netfit_engine.analysis.separability.question import MOST_MAPS, AnyMap, Question
from netfit_engine.analysis.succession.contest import Answered, Contest
from netfit_engine.analysis.succession.forecasts import objection_to
from netfit_engine.analysis.succession.judgement import Evidence, Succession, judge_succession
from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.notices import MOST_LISTED, listing
from netfit_engine.common.options import option
from netfit_engine.common.program import Operation, Program
from netfit_engine.model.forecasting.document import score_fields
from netfit_engine.model.prediction import Wanted
from netfit_engine.model.reading import derived_numbers
from netfit_engine.model.row_width import RowWidth
from netfit_engine.model.word_effects import MOST_TRIED, word_effects
from netfit_engine.pipeline.result import HeldOutValues
from netfit_engine.pipeline.sharing import Exchange, Taker
from netfit_engine.planning.plan import plan
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature
from netfit_engine.preprocess.review import naming_unseen, unseen_labels
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.table.clocks import on_clock, utc_offset_of
from netfit_engine.table.columns import (
    Column,
    ColumnSummary,
    Label,
    as_categorical,
    as_numbers,
    label_text,
    row_count,
    seldom_repeat,
    summarize,
    take,
    type_of,
)
from netfit_engine.table.labels import CASED_CODE, INSIGNIFICANT, is_cased_code, label_key
from netfit_engine.table.words import LONGEST_WORD, RUN_LENGTHS, SEPARATORS, UNSPACED, WORD, folded
from netfit_engine.validation.metrics import score
from netfit_engine.validation.paired import Scored, compare_errors, optimism_of

__all__ = [
    "CASED_CODE",
    "INSIGNIFICANT",
    "LONGEST_WORD",
    "MOST_DIMENSIONS",
    "MOST_ITEMS",
    "MOST_LINEAR",
    "MOST_LISTED",
    "MOST_MAPS",
    "MOST_ROWS",
    "MOST_RUNS",
    "MOST_SECONDS",
    "MOST_TRIED",
    "MOST_VALUES",
    "RUN_LENGTHS",
    "SEPARATORS",
    "UNSPACED",
    "WORD",
    "Answered",
    "AnyMap",
    "CategoricalFeature",
    "ClassTarget",
    "Column",
    "ColumnSummary",
    "Contest",
    "Evidence",
    "Exchange",
    "Feature",
    "Finding",
    "Floats",
    "HeldOutValues",
    "Integers",
    "Label",
    "NumericFeature",
    "NumericTargets",
    "Operation",
    "Program",
    "Question",
    "RowWidth",
    "Scored",
    "ScoredRows",
    "Succession",
    "Taker",
    "Tally",
    "TextFeature",
    "Wanted",
    "analyze",
    "as_categorical",
    "as_numbers",
    "compare_errors",
    "count_drifted",
    "derived_numbers",
    "drift_of",
    "folded",
    "held_out_bounds",
    "is_cased_code",
    "is_clearly_worse",
    "judge_succession",
    "label_key",
    "label_text",
    "listing",
    "made_up_inputs",
    "naming_unseen",
    "objection_to",
    "on_clock",
    "optimism_of",
    "option",
    "plan",
    "plan_columns",
    "predicted_targets",
    "profile_of",
    "row_count",
    "scorable_rows",
    "score",
    "score_fields",
    "segments_of",
    "seldom_repeat",
    "summarize",
    "take",
    "type_of",
    "unseen_labels",
    "utc_offset_of",
    "word_effects",
]
