"""Every family, and the options that a spec can name with it."""

from typing import Any

from netfit_engine.common.options import Automatic
from netfit_engine.families.family import Family
from netfit_engine.families.mlp.family import MlpFamily
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.families.rbf.correction import Correction as Correction
from netfit_engine.families.rbf.family import RbfFamily
from netfit_engine.families.rbf.options import Direct, Rbf, Smoothness
from netfit_engine.families.wide.family import WideFamily
from netfit_engine.families.wide.options import Wide
from netfit_engine.objective.regularizers import CommonRegularizer
from netfit_engine.optimize.methods import AnyMethod

# The first is the one that a job gets if it names an optimizer or a regularizer but no model.
FAMILIES: dict[str, Family[Any]] = {"mlp": MlpFamily(), "rbf": RbfFamily(), "wide": WideFamily()}

# For the quick networks that serve a job: a pilot, a model of the noise, and the baseline.
SMALL_MODEL, LINEAR_MODEL = Mlp(hidden=(10,)), Mlp(hidden=())
# The default for a small table: a Gaussian process, and the network that may join it.
PROCESS_BLEND = Rbf(gaussian_process=True), Mlp()

AnyModel = Mlp | Rbf | Wide
AnyOptimizer = Automatic | AnyMethod | Direct
AnyRegularizer = Automatic | CommonRegularizer | Smoothness
