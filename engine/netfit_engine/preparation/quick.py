"""Fits small auxiliary networks, such as pilots and models of the noise."""

from dataclasses import replace

from netfit_engine.common.options import Auto, Choice
from netfit_engine.common.resources import Resources
from netfit_engine.families.base import Shape, Task, TaskName
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member
from netfit_engine.objective.losses import LossName
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.run import Run
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.members import fit_network, member_of
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.rows import Rows

# A quick fit gets this share of the optimizer's default number of iterations.
EFFORT = 0.1
# The cost of a Levenberg-Marquardt step is cubic in the number of inputs.
MOST_INPUTS_FOR_LM = 40


def quick_member(
    model: Choice,
    task: TaskName,
    encoding: Encoding,
    train: Rows,
    validation: Rows | None = None,
    loss: LossName | Auto = "auto",
    seed: int = 0,
) -> Member:
    """Return a network fitted to `train` with its family's defaults, but fewer iterations.

    The fit adds nothing to the job's history.
    """
    default = replace(Spec(target="", task=task, loss=loss).network, model=model)
    if model.type == "mlp" and train.x.shape[1] > MOST_INPUTS_FOR_LM:
        default = replace(default, optimizer=Lbfgs())
    shape = Shape(
        len(train), len(train), validation is not None, {}, train.x.shape[1], train.y.shape[1]
    )
    spec = FAMILIES[model.type].plan(default, shape, Resources(memory_bytes=2**62), ()).spec
    if isinstance(most := spec.stopping.max_iterations, int):
        spec = replace(spec, stopping=replace(spec.stopping, max_iterations=round(EFFORT * most)))
    return member_of(
        *fit_network(Task(spec, encoding, train, validation, seed, Resources()), Run())
    )
