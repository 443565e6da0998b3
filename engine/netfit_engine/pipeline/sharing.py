"""Lets other machines carry out some of a job's trials.

The job offers each long trial as an order. Whoever has the table may take one, and leaves a report
in its place. A trial gives the same network anywhere, so no harm is done if two carry it out.
"""

from dataclasses import dataclass

from netfit_engine.common.arrays import Integers
from netfit_engine.common.packing import pack, unpack
from netfit_engine.common.resources import Resources
from netfit_engine.common.threads import one_blas_thread
from netfit_engine.model.model import Model
from netfit_engine.optimize.observer import RunObserver
from netfit_engine.optimize.run import Run
from netfit_engine.pipeline.journal import Relay, Report
from netfit_engine.pipeline.stages import Stages
from netfit_engine.pipeline.trial import Trial, carry_out
from netfit_engine.planning.examples import table_for
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.table.columns import Table


class Exchange:
    """Where a job offers its trials, by their keys. This one has no takers."""

    def offer(self, orders: dict[str, bytes]) -> None:
        """Offer these orders. Takers should begin with the last."""

    def taken(self) -> set[str]:
        """Return the offers that someone is working on."""
        return set()

    def take_back(self, key: str) -> bytes | None:
        """End an offer, and return the last report that was left for it, if any."""
        return None


@dataclass(frozen=True)
class Order:
    """A trial with its time limit, and the job's `spec` with the columns' treatments filled in."""

    trial: Trial
    seconds: float
    spec: Spec
    inherits_encoding: bool


def follow(
    order: Order, stages: Stages, resources: Resources, checkpoint: bytes | None, relay: Relay
) -> None:
    """Carry out an order, from the trial's checkpoint if it has one, and relay all news of it."""
    run = Run(relay, stage=order.trial.label, max_seconds=order.seconds, checkpoint=checkpoint)
    outcome = carry_out(order.trial, stages, run, resources)
    relay.send(Report(fraction=1.0, length=run.points, outcome=outcome))


@dataclass
class Taker:
    """Carries out orders of one job, given its table and the model that it starts from."""

    table: Table
    parent: Model | None
    row_numbers: Integers | None
    resources: Resources
    _stages: Stages | None = None
    _spec: Spec | None = None

    def carry_out(self, packed: bytes, earlier: bytes | None, observer: RunObserver) -> bytes:
        """Return the report of an order. The observer's checkpoints are reports to resume from."""
        order: Order = unpack(packed)
        report: Report = unpack(earlier) if earlier else Report()

        def note(news: Report) -> None:
            report.extend(news)
            if news.checkpoint:
                observer.checkpoint(pack(report))

        with one_blas_thread():
            if self._stages is None or self._spec != order.spec:
                parent = self.parent if order.inherits_encoding else None
                table = table_for(order.spec, self.table, self.parent)
                prepared = Prepared.of(table, order.spec, parent, self.row_numbers)
                self._stages, self._spec = Stages(prepared, parent), order.spec
            follow(order, self._stages, self.resources, report.checkpoint, Relay(note, observer))
        return pack(report)
