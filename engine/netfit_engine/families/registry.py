"""Every family, and the options that a spec can name with it."""

from typing import Any

from netfit_engine.common.options import Automatic
from netfit_engine.families.family import Family
from netfit_engine.families.mlp.family import MlpFamily
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.families.rbf.family import RbfFamily
from netfit_engine.families.rbf.options import Direct, Rbf, Smoothness
from netfit_engine.objective.regularizers import CommonRegularizer
from netfit_engine.optimize.methods import AnyMethod

FAMILIES: dict[str, Family[Any]] = {"mlp": MlpFamily(), "rbf": RbfFamily()}

USUAL_MODEL = Mlp()

AnyModel = Mlp | Rbf
AnyOptimizer = Automatic | AnyMethod | Direct
AnyRegularizer = Automatic | CommonRegularizer | Smoothness
