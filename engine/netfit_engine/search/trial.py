"""One piece of a search's work and what came of it, in forms that can pass between machines."""

import io
import json
import math
import zipfile
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.document import Section
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import UnreadableCheckpointError
from netfit_engine.upgrades import upgrade_trial


@dataclass(frozen=True)
class Trial:
    """Up to `seconds` of training for one candidate.

    A `new` one starts afresh on each fold. A `longer` one goes on from what the trial `source`
    learned, and `more` adds a network on each fold to those, so that their mean is judged. A
    `refit` trains `picks` networks like those of `source`, on all rows.
    """

    number: int
    kind: Literal["new", "longer", "more", "refit"]
    candidate: Candidate
    seconds: float
    source: int | None = None
    picks: int = 1

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"family": self.candidate.family}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Trial":
        values = upgrade_trial(values)
        candidate = FAMILIES[values.pop("family")].read_candidate(values.pop("candidate"))
        return cls(candidate=candidate, **values)


@dataclass(frozen=True)
class Effort:
    """What a candidate has cost so far, through all its trials. `iterations` led to its best.

    It has `networks` on each fold, of which the last changed its cost by the factor `last_gain`.
    """

    seconds: float = 0.0
    iterations: int = 0
    rows: int = 0
    seconds_per_fit: float = 0.0
    seconds_per_prediction: float = 0.0
    networks: int = 1
    last_gain: float = 1.0


@dataclass(frozen=True)
class Outcome:
    """A trial that failed leaves the defaults, and one that was dropped lacks `values`.

    `values` are the predictions for the held-out rows, `cost` is their error, and `fold_costs` has
    it fold by fold. `trend` is the factor by which the second half of the time lowered it, or 1 if
    training came to its end. The trial's candidate has what was learned filled in.
    """

    trial: Trial
    members: tuple[Member, ...] = field(default=(), repr=False)
    values: Floats | None = field(default=None, repr=False)
    cost: float = math.inf
    fold_costs: tuple[float, ...] = ()
    training_cost: float = math.inf
    trend: float = 1.0
    effort: Effort = Effort()

    def to_bytes(self) -> bytes:
        facts = vars(self) | {
            "trial": self.trial.to_json(),
            "members": [member.to_document() for member in self.members],
            "effort": asdict(self.effort),
            "values": None,
        }
        arrays: dict[str, Any] = {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
        if self.values is not None:
            arrays["values"] = self.values
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, template: Model) -> "Outcome":
        """`template` is the search's model without members."""
        try:
            arrays = np.load(io.BytesIO(data), allow_pickle=False)
            facts = json.loads(arrays["facts"].tobytes())
            members = (
                Member.from_document(Section(document), template.encoding, template.output)
                for document in facts["members"]
            )
            parts = {
                "trial": Trial.from_json(facts["trial"]),
                "members": tuple(members),
                "values": arrays.get("values"),
                "fold_costs": tuple(facts["fold_costs"]),
                "effort": Effort(**facts["effort"]),
            }
            return cls(**facts | parts)
        except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UnreadableCheckpointError(str(error)) from error
