"""Trains and runs small neural networks on tables.

The names exported here are the public API. The modules that define them are private.
"""

from netfit_engine.analysis.design.answer import Designs
from netfit_engine.analysis.design.optimum import optimize_inputs
from netfit_engine.analysis.design.plan import plan_runs
from netfit_engine.analysis.design.problem import Constraint, DesignProblem, LinearConstraint, Range
from netfit_engine.analysis.design.suggestion import suggest_runs
from netfit_engine.analysis.drift import Drift, measure_drift
from netfit_engine.analysis.evaluation import Evaluation, evaluate
from netfit_engine.common.errors import (
    DocumentError,
    PredictionError,
    SpecError,
    TrainingError,
    UnreadableCheckpointError,
)
from netfit_engine.common.notices import Notice
from netfit_engine.common.options import Automatic
from netfit_engine.common.resources import Resources
from netfit_engine.families.linear.options import Linear
from netfit_engine.families.mlp.options import Mlp, ScaledInit, UniformInit
from netfit_engine.families.rbf.options import (
    AllCenters,
    AutoCenters,
    Direct,
    GivenCenters,
    KMeansCenters,
    OlsCenters,
    RandomCenters,
    Rbf,
    Smoothness,
)
from netfit_engine.families.wide.options import Wide
from netfit_engine.model.forecasting.forecaster import Forecaster
from netfit_engine.model.model import Model
from netfit_engine.model.prediction import Prediction
from netfit_engine.model.promises import Bound
from netfit_engine.objective.regularizers import (
    Bayesian,
    NoRegularizer,
    Pruning,
    WeightDecay,
    WeightElimination,
)
from netfit_engine.optimize.bfgs import Bfgs
from netfit_engine.optimize.conjugate_gradient import ConjugateGradient, ScaledConjugateGradient
from netfit_engine.optimize.fixed_rate import Adam, GradientDescent
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.newton import GaussNewton, Newton
from netfit_engine.optimize.observer import Iteration
from netfit_engine.optimize.soap import Soap
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.result import Result, Standing
from netfit_engine.pipeline.train import train
from netfit_engine.planning.decision import Costs, Decision
from netfit_engine.planning.spec import AutoModel, Blend, Spec
from netfit_engine.series.options import Forecast
from netfit_engine.table.columns import Categorical, Table
from netfit_engine.validation.splits import PARTS, ByGroup, ByTime, Split

__all__ = [
    "PARTS",
    "Adam",
    "AllCenters",
    "AutoCenters",
    "AutoModel",
    "Automatic",
    "Bayesian",
    "Bfgs",
    "Blend",
    "Bound",
    "ByGroup",
    "ByTime",
    "Categorical",
    "ConjugateGradient",
    "Constraint",
    "Costs",
    "Decision",
    "DesignProblem",
    "Designs",
    "Direct",
    "DocumentError",
    "Drift",
    "Evaluation",
    "Forecast",
    "Forecaster",
    "GaussNewton",
    "GivenCenters",
    "GradientDescent",
    "Iteration",
    "KMeansCenters",
    "Lbfgs",
    "LevenbergMarquardt",
    "Linear",
    "LinearConstraint",
    "Mlp",
    "Model",
    "Newton",
    "NoRegularizer",
    "Notice",
    "Observer",
    "OlsCenters",
    "Prediction",
    "PredictionError",
    "Pruning",
    "RandomCenters",
    "Range",
    "Rbf",
    "Resources",
    "Result",
    "ScaledConjugateGradient",
    "ScaledInit",
    "Smoothness",
    "Soap",
    "Spec",
    "SpecError",
    "Split",
    "Standing",
    "Stopping",
    "Table",
    "TrainingError",
    "UniformInit",
    "UnreadableCheckpointError",
    "WeightDecay",
    "WeightElimination",
    "Wide",
    "evaluate",
    "measure_drift",
    "optimize_inputs",
    "plan_runs",
    "suggest_runs",
    "train",
]
