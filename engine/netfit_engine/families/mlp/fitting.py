"""Trains one perceptron to a planned spec."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.options import Choice, settled
from netfit_engine.families.base import Fit, Task
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.misfit import PerceptronMisfit
from netfit_engine.families.mlp.network import Perceptron
from netfit_engine.families.mlp.options import Mlp, UniformInit
from netfit_engine.families.mlp.planning import code_length
from netfit_engine.families.mlp.pruning import prune
from netfit_engine.objective.activations import ACTIVATIONS, OUTPUT_LIMITS
from netfit_engine.objective.architecture import UNPENALIZED
from netfit_engine.objective.evidence import Evidence
from netfit_engine.objective.losses import (
    LOG_LINKED,
    BinaryCrossEntropy,
    Loss,
    SoftmaxCrossEntropy,
    loss_named,
)
from netfit_engine.objective.objective import Objective
from netfit_engine.objective.regularizers import (
    Bayesian,
    Penalty,
    WeightDecay,
    penalty_of,
)
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.run import Run
from netfit_engine.optimize.stopping import Rules
from netfit_engine.preprocess.rows import Rows

# Bayesian weight decay starts from this weak λ·N, so that the network can learn something before
# the evidence re-estimates the strength.
FIRST_BAYESIAN_STRENGTH = 0.01


def fit(task: Task[Mlp], run: Run) -> Fit[Mlp]:
    fitter = _Fitter.of(task, run)
    pruning, rules = task.spec.pruning, task.rules()
    retrains = pruning is not None and pruning.retrain
    start = task.start if isinstance(task.start, Perceptron) else fitter.first_network()
    dense = fitter.train(start, rules, time_share=0.5 if retrains else 1.0)
    # A stopped run cannot retrain, so pruning would only damage the weights that it has reached.
    if pruning is None or (retrains and run.stopped):
        return dense

    assert isinstance(dense.network, Perceptron)
    small = prune(dense.network, pruning)
    pruned = replace(dense, network=small)
    if retrains:
        run.stage = run.stage and f"{run.stage}, pruned"
        pruned = fitter.train(small, rules, free=_unpruned(small))
    sizes = {"weights": _weight_count(small), "hidden": list(small.hidden)}
    details = pruned.details | {
        "pruning": {"weights_before": _weight_count(dense.network), **sizes}
    }
    return replace(pruned, best_iteration=dense.best_iteration, details=details)


@dataclass(frozen=True)
class _Fitter:
    """Trains a perceptron on rows whose targets are encoded for the `loss`.

    `codes` holds the ideal outputs for each class.
    """

    task: Task[Mlp]
    run: Run
    model: Mlp
    loss: Loss
    codes: Floats | None
    train_rows: Rows
    validation_rows: Rows | None

    @classmethod
    def of(cls, task: Task[Mlp], run: Run) -> "_Fitter":
        spec, model = task.spec, task.spec.model
        output = settled(model.output_activation)
        if output == "softmax":
            return cls(task, run, model, SoftmaxCrossEntropy(), None, task.train, task.validation)
        loss = loss_named(settled(spec.loss), spec.huber_delta, output)
        if spec.task == "regression":
            return cls(task, run, model, loss, None, task.train, task.validation)
        bits = _class_bits(task.train.y.shape[1], model)
        low, high = OUTPUT_LIMITS.get(output, (0.0, 1.0))
        codes = low + (high - low) * bits
        targets: Floats = codes
        if spec.loss == "cross_entropy":
            # tanh_half is 2·logistic − 1, so both outputs have the same likelihood.
            loss, targets = BinaryCrossEntropy(), bits

        def coded(rows: Rows) -> Rows:
            return replace(rows, y=np.asfortranarray(rows.y @ targets))

        validation = None if task.validation is None else coded(task.validation)
        return cls(task, run, model, loss, codes, coded(task.train), validation)

    def first_network(self) -> Perceptron:
        sizes = (
            self.train_rows.x.shape[1],
            *settled(self.model.hidden),
            self.train_rows.y.shape[1],
        )
        layout = Layout(sizes, settled(self.model.activation))
        random = np.random.default_rng(self.task.seed)
        if isinstance(self.model.init, UniformInit):
            alpha = self.model.init.alpha
            weights: Floats = random.uniform(-alpha, alpha, layout.size)
        else:
            weights = _scaled_weights(layout, random)
            if self.task.has_amounts and self.task.spec.loss not in LOG_LINKED:
                # Start at the targets' mean, because early stopping may keep the initial weights if
                # the validation rows contain no large amount.
                layout.matrices(weights)[-1][:, -1] += 1
        return layout.network(weights, settled(self.model.output_activation))

    def train(
        self,
        start: Perceptron,
        rules: Rules,
        *,
        free: Integers | None = None,
        time_share: float = 1,
    ) -> Fit[Mlp]:
        spec, layout, weights = self.task.spec, Layout.of(start), start.parameters()
        assert isinstance(spec.optimizer, Method)
        chosen = slice(None) if free is None else free
        misfit = PerceptronMisfit(layout, self.loss, self.train_rows, self.task.resources.threads)
        objective = Objective(
            misfit,
            _penalty(spec.regularizer, layout.groups()[chosen], len(self.train_rows)),
            second_order=spec.optimizer.curvature is not None,
            mixed=spec.precision == "mixed",
            evidence=self._evidence(layout, chosen),
            free=free,
            sampling=isinstance(spec.optimizer, LevenbergMarquardt) and spec.optimizer.sampling,
        )
        if start is self.task.start:
            objective.settle(weights)
        held_out = self.validation_rows and replace(misfit, rows=self.validation_rows)
        outcome = self.run.minimize(
            objective,
            spec.optimizer,
            weights[chosen],
            rules,
            seed=self.task.seed,
            validation_cost=(lambda w: held_out.cost(objective.all_weights(w), objective.precision))
            if held_out
            else None,
            time_share=time_share,
        )
        details: dict[str, Any] = {}
        if (determined := objective.determined(outcome.weights)) is not None:
            details["effective_parameters"] = float(determined.sum())
        network = layout.network(
            objective.all_weights(outcome.weights), start.layers[-1].activation
        )
        return Fit(
            network, spec, outcome.stop_reason, outcome.best_iteration, self.codes, (), details
        )

    def _evidence(self, layout: Layout, chosen: Integers | slice) -> Evidence | None:
        regularizer = self.task.spec.regularizer
        if not isinstance(regularizer, Bayesian):
            return None
        groups = layout.groups(by_input=regularizer.groups == "input")[chosen]
        if regularizer.groups == "network":
            groups = np.minimum(groups, 0)
        observations = None if self.loss.is_likelihood else self.train_rows.y.size
        return Evidence(groups, len(self.train_rows), observations)


def _class_bits(classes: int, model: Mlp) -> Floats:
    if model.target_encoding != "binary":
        return np.eye(classes)
    places = np.arange(code_length(classes))[::-1]
    return (np.arange(classes)[:, None] >> places & 1).astype(np.float64)


def _scaled_weights(layout: Layout, random: np.random.Generator) -> Floats:
    """Return random weights that give weighted sums of about unit size.

    The biases spread the units' nonlinear regions over the data.
    """
    weights = random.uniform(-1, 1, layout.size)
    *hidden, output = layout.matrices(weights)
    for matrix in hidden:
        matrix[:, :-1] *= np.sqrt(3 / (matrix.shape[1] - 1))
        matrix *= ACTIVATIONS[layout.activation].gain
    output *= 0.3 / np.sqrt(output.shape[1])
    return weights


def _penalty(regularizer: Choice, layers: Integers, rows: int) -> Penalty:
    if isinstance(regularizer, Bayesian):
        regularizer = WeightDecay(strength=FIRST_BAYESIAN_STRENGTH / rows)
    return penalty_of(regularizer, layers)


def _unpruned(network: Perceptron) -> Integers:
    is_bias = Layout.of(network).groups() == UNPENALIZED
    return np.flatnonzero(is_bias | (network.parameters() != 0))


def _weight_count(network: Perceptron) -> int:
    return sum(int(np.count_nonzero(layer.weights)) for layer in network.layers)
