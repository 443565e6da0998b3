"""One network of a model, with the conversion of its outputs to class probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.network import GaussianProcess, Network
from netfit_engine.families.registry import read_network
from netfit_engine.objective.activations import softmax, softmax_gradients
from netfit_engine.objective.temperature import fit_inverse_temperature
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.targets import ClassTarget, Targets
from netfit_engine.table.document import Document, Section

SHARPNESSES = (math.exp(-3), math.exp(6))


@dataclass(frozen=True)
class Decoder:
    """Gives probabilities ∝ exp(−½·sharpness·‖outputs − code‖²) to a classifier with no softmax.

    `codes` (C, K) holds each class's ideal outputs, so the nearest valid code is the most probable.
    """

    codes: Floats
    sharpness: float

    @classmethod
    def calibrate(cls, codes: Floats, outputs: Floats, one_hot: Floats) -> "Decoder":
        scores = cls(codes, 1.0).scores(outputs)
        return cls(codes, fit_inverse_temperature(scores, one_hot, SHARPNESSES))

    def scores(self, outputs: Floats) -> Floats:
        half_squares = 0.5 * (self.codes**2).sum(axis=1)
        scores: Floats = outputs @ self.codes.T - half_squares
        return self.sharpness * scores


@dataclass(frozen=True)
class Member:
    """Predicts scaled targets (N, K) or probabilities (N, C). `weight` is its share in the mean.

    If `link` is "log", the network outputs the logarithm of the scaled targets.
    """

    network: Network
    decoder: Decoder | None = None
    weight: float = 1.0
    link: Literal["identity", "log"] = "identity"

    def predict(self, x: Floats) -> Floats:
        return self.linked(self.network.predict(self.own_inputs(x)))

    def linked(self, outputs: Floats) -> Floats:
        """Convert the network's outputs to scaled targets or probabilities."""
        if self.link == "log":
            return np.exp(outputs)
        return outputs if self.decoder is None else softmax(self.decoder.scores(outputs))

    def input_gradients(self, x: Floats) -> Floats:
        gradients = self.network.input_gradients(self.own_inputs(x))
        if self.link == "log":
            return gradients * self.predict(x)[:, :, None]
        if self.decoder is None:
            return gradients
        score_gradients = self.decoder.sharpness * self.decoder.codes @ gradients
        return softmax_gradients(self.predict(x), score_gradients)

    def to_document(self) -> Document:
        decoder = self.decoder and {
            "codes": self.decoder.codes.tolist(),
            "sharpness": self.decoder.sharpness,
        }
        link = {"link": self.link} if self.link == "log" else {}
        network = self.network.to_document()
        return {"weight": self.weight, "network": network, "decoder": decoder, **link}

    def reordered(self, inputs: Integers) -> "Member":
        return replace(self, network=self.network.reordered(inputs[: self.network.inputs]))

    def own_inputs(self, x: Floats) -> Floats:
        """Return the inputs without the category codes, unless the network embeds those."""
        return x if x.shape[1] == self.network.inputs else x[:, : self.network.inputs]

    @classmethod
    def from_document(cls, section: Section, encoding: Encoding, targets: Targets) -> "Member":
        section.allow_only("weight", "network", "decoder", "link")
        network = read_network(
            section.section("network"), encoding.width, len(encoding.code_counts)
        )
        weight = section.number("weight", 1.0, positive=True)
        is_classifier = isinstance(targets, ClassTarget)
        link: Literal["identity", "log"]
        link = section.one_of(
            "link", ("identity",) if is_classifier else ("identity", "log"), "identity"
        )
        if section.has("decoder") != (is_classifier and not network.gives_probabilities):
            raise section.error(
                "decoder", "belongs to each classifier with no softmax, and no other."
            )
        if section.has("decoder"):
            decoder = section.section("decoder")
            decoder.allow_only("codes", "sharpness")
            codes = decoder.array("codes", (targets.width, network.outputs))
            return cls(
                network, Decoder(codes, decoder.number("sharpness", 10.0, positive=True)), weight
            )
        if network.outputs != targets.width:
            raise section.error("network", f"has {network.outputs} outputs, not {targets.width}.")
        return cls(network, None, weight, link)


def process_among(members: Sequence[Member]) -> GaussianProcess | None:
    return next((m.network for m in members if isinstance(m.network, GaussianProcess)), None)
