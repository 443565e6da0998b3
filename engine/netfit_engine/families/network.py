"""What a model needs of a trained network."""

from typing import Protocol, runtime_checkable

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.table.document import Document


class Network(Protocol):
    """A trained network: its structure and its weights, which are always float64."""

    @property
    def family(self) -> str:
        """The `type` of its options and of its document."""

    @property
    def inputs(self) -> int: ...

    @property
    def outputs(self) -> int: ...

    @property
    def depth(self) -> int:
        """How many layers a prediction passes through."""

    @property
    def gives_probabilities(self) -> bool:
        """Whether its outputs are those of a softmax."""

    def parameters(self) -> Floats:
        """Return all the learned parameters as one vector."""

    def predict(self, x: Floats) -> Floats:
        """Return the outputs (N, K) for the inputs (N, D), in working memory independent of N.

        Exports trace this method, so it must also work on a `Symbol`.
        """

    def input_gradients(self, x: Floats) -> Floats:
        """Return the derivatives (N, K, D) of `predict` with respect to the inputs."""

    def reordered(self, inputs: Integers) -> "Network":
        """Return the same function with reordered inputs: new input i is old input `inputs[i]`."""

    def to_document(self) -> Document: ...


@runtime_checkable
class Radial(Protocol):
    """A function of the distances to some centres, which may be training rows."""

    @property
    def centers(self) -> Floats:
        """The centres (M, D)."""


@runtime_checkable
class GaussianProcess(Network, Radial, Protocol):
    """A network that also gives its posterior uncertainty. Each training row is a centre."""

    @property
    def noise(self) -> Floats:
        """The noise variance (K,) of a row of average weight."""

    def variance(self, x: Floats) -> Floats:
        """Return the noiseless function's posterior variance (N, K). It must work on a `Symbol`."""

    def covariance(self, x1: Floats, x2: Floats) -> Floats:
        """Return the posterior covariance (K, N1, N2) between two sets of points."""

    def as_one_kernel(self) -> Network:
        """Return the closest plain RBF network, which can be trained further."""

    def reordered(self, inputs: Integers) -> "GaussianProcess": ...
