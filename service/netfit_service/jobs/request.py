"""The body of a submission: the engine's spec, and what to train it on."""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from netfit_engine import Spec
from netfit_service.errors import ProblemError
from netfit_service.models.schemas import Metric
from netfit_service.routing.tags import Tags
from netfit_service.routing.validation import validation_problem
from netfit_service.upgrades import upgrade_spec

# These fields apply to one submission. The job's `spec` omits them, since it can be resubmitted.
_OF_ONE_SUBMISSION = {"tags", "promote", "webhook"}


class Promote(BaseModel):
    model_config = ConfigDict(extra="forbid")

    alias: str = Field(
        description="The alias to move. It moves only if the new model passes the comparison with "
        "the one that it serves now."
    )
    force: bool = Field(default=False, description="Move it without comparing the models.")
    metric: Metric | None = Field(
        default=None,
        description="The default is `rmse` for one numeric target, `r2` for several, and "
        "`log_loss` for a classifier.",
    )


@dataclass(frozen=True, kw_only=True)
class JobRequest(Spec):
    """What to train. Only `dataset_id` and `target` are required."""

    dataset_id: str = field(metadata={"description": "The dataset to train on."})
    name: str | None = field(
        default=None,
        metadata={"description": "The model's name. By default, from the dataset and the target."},
    )
    init_from: str | None = field(
        default=None, metadata={"description": "A model to go on training, by any reference to it."}
    )
    tags: Tags | None = field(
        default=None, metadata={"description": "Words to find the job and its model by."}
    )
    promote: Promote | None = field(
        default=None, metadata={"description": "An alias to move to the new model."}
    )
    webhook: str | None = field(
        default=None,
        metadata={"description": "A URL that gets a signed POST when the job ends."},
    )

    @property
    def spec(self) -> Spec:
        return Spec(**{option.name: getattr(self, option.name) for option in fields(Spec)})

    def to_json(self) -> dict[str, Any]:
        return dict(request_adapter().dump_python(self, mode="json", exclude=_OF_ONE_SUBMISSION))

    def with_spec(self, spec: Spec) -> "JobRequest":
        return replace(self, **vars(spec))


@cache
def request_adapter() -> TypeAdapter[JobRequest]:
    return TypeAdapter(JobRequest)


def parse_request(body: Any) -> JobRequest:
    if not isinstance(body, dict):
        detail = 'The body must be a JSON object, such as {"dataset_id": "…", "target": "…"}.'
        raise ProblemError(422, "invalid_request", detail)
    body = _with_default_types(JobRequest, body)
    try:
        return request_adapter().validate_python(body)
    except ValidationError as error:
        raise validation_problem(error.errors(), body) from None


def read_plan(stored: dict[str, Any]) -> JobRequest:
    return request_adapter().validate_python(upgrade_spec(stored))


def _with_default_types(options: type, given: dict[str, Any]) -> dict[str, Any]:
    """Fill in the default `type` of each nested choice that does not name one."""
    filled = dict(given)
    for option in fields(options):
        value = given.get(option.name)
        if "discriminator" in option.metadata and isinstance(value, dict):
            value = {"type": option.metadata["usual_type"], **value}
            members = get_args(_hints(options)[option.name])
            chosen = [m for m in members if getattr(m, "type", None) == value["type"]]
            is_known = chosen and is_dataclass(chosen[0])
            filled[option.name] = _with_default_types(chosen[0], value) if is_known else value
    return filled


_hints = cache(get_type_hints)
