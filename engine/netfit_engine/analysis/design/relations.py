"""The space of a model's designs, with the relations that its training rows kept."""

from dataclasses import replace

from netfit_engine.analysis.design.problem import DesignProblem, LinearConstraint
from netfit_engine.analysis.design.space import Space
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice
from netfit_engine.model.model import Model


def space_of(model: Model, problem: DesignProblem) -> Space:
    """Return the space that the problem allows, less any relation that conflicts with it."""
    space = Space.of(model.features, problem.inputs).within(problem.linear)
    for relation in model.relations if problem.keep_relations else ():
        # One whose terms are all fixed, or that has a missing one, leaves nothing to choose.
        varying = {space.features[at].name for at in space.varying}
        if not (varying & relation.terms.keys() and relation.terms.keys() <= space.numbers):
            continue
        kept = LinearConstraint(terms=dict(relation.terms), equals=relation.equals)
        if kept in space.linear:
            continue
        try:
            space = space.within([kept])
            message = "The items keep that, unless you turn `keep_relations` off."
            notice = Notice("relation_kept", f"In every training row, {kept}. {message}")
        except SpecError:
            message = "The request rules that out, so the predictions are guesses."
            notice = Notice("relation_broken", f"In every training row, {kept}. {message}")
        space = replace(space, warnings=(*space.warnings, notice))
    return space
