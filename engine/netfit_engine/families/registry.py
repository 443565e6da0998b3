"""Every family, and the options that a spec can name with it."""

from collections.abc import Callable
from typing import Any

from netfit_engine.common.options import Automatic, Choice
from netfit_engine.families.family import Family
from netfit_engine.families.gaussian_process import warping as warping
from netfit_engine.families.gaussian_process.family import ProcessFamily
from netfit_engine.families.gaussian_process.network import ProcessNetwork
from netfit_engine.families.linear.family import LinearFamily
from netfit_engine.families.linear.options import Linear
from netfit_engine.families.mlp.family import MlpFamily
from netfit_engine.families.mlp.network import Perceptron
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.families.network import Network
from netfit_engine.families.rbf.correction import Correction as Correction
from netfit_engine.families.rbf.family import RbfFamily
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import Direct, Rbf, Smoothness
from netfit_engine.families.wide.family import WideFamily
from netfit_engine.families.wide.monotone import MonotoneNetwork
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.families.wide.options import Wide
from netfit_engine.objective.regularizers import CommonRegularizer
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.table.document import Section

PROCESS = "gaussian_process"
# A blend trains them in this order, so that a job that is stopped early has a quick one to keep.
FAMILIES: dict[str, Family[Any]] = {
    "linear": LinearFamily(),
    PROCESS: ProcessFamily(),
    "mlp": MlpFamily(),
    "rbf": RbfFamily(),
    "wide": WideFamily(),
}
# A job that says how to train a network, but names none, gets the first of these. The second suits
# any table, so every blend may train it, and it sets the budget for the other families.
TEXTBOOK, UNIVERSAL = "mlp", "wide"
# These serve a job without being its model: as a pilot or a model of the noise, and as a baseline.
SMALL_MODEL, LINEAR_MODEL = Mlp(hidden=(10,)), Linear(strength=1e-3)

AnyModel = Mlp | Rbf | Wide | Linear
AnyOptimizer = Automatic | AnyMethod | Direct
AnyRegularizer = Automatic | CommonRegularizer | Smoothness

# By the `type` in a document. A linear model is stored as a perceptron, and a Gaussian process as
# an RBF network with `processes`.
_READERS: dict[str, Callable[[Section, int], Network]] = {
    "mlp": Perceptron.from_document,
    "rbf": RbfNetwork.from_document,
    "wide": WideNetwork.from_document,
}


def family_name(model: Choice) -> str:
    """Return the key in FAMILIES for a network's options, or the `type` of any other model."""
    return PROCESS if isinstance(model, Rbf) and model.gaussian_process else model.type


def family_of(model: Choice) -> Family[Any]:
    return FAMILIES[family_name(model)]


def read_network(section: Section, inputs: int, codes: int = 0) -> Network:
    """Return the network that `Network.to_document` described, or raise DocumentError.

    A network that embeds categories takes their `codes` after the other `inputs`.
    """
    kind = section.one_of("type", _READERS)
    read = _READERS[kind]
    if kind == "rbf" and section.has("processes"):
        read = ProcessNetwork.from_document
    elif kind == "wide" and section.has("trunk"):
        read = MonotoneNetwork.from_document
    return read(section, inputs + codes * FAMILIES[kind].embeds_categories)
