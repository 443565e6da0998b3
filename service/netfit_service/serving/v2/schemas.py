"""The protocol's bodies. Clients add fields of their own, so unknown ones are let through."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from netfit_service.serving.options import Options

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
Size = Annotated[int, Field(ge=0, lt=2**63)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class InputParameters(_Strict):
    binary_data_size: Size | None = Field(
        default=None,
        description="The size in bytes of the tensor's binary data, which follows the JSON in "
        "place of `data`.",
    )


class InputTensor(_Strict):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: Annotated[list[Any] | None, SkipValidation] = Field(
        default=None, description="Row by row, flat or nested."
    )


class OutputParameters(_Strict):
    binary_data: bool | None = None
    classification: Literal[0] = Field(
        default=0, description="Not supported. Ask for `predict_proba` instead."
    )
    shared_memory_region: None = Field(default=None, description="Not supported.")


class RequestedOutput(_Strict):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(_Strict, Options):
    binary_data_output: bool = False


class InferenceRequest(_Strict):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(
        min_length=1,
        fail_fast=True,
        description="One `[N, D]` tensor of any name, or one `[N]` or `[N, 1]` for each column.",
    )
    outputs: list[RequestedOutput] | None = Field(
        default=None, max_length=16, description="The outputs to return. By default, all."
    )


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: InputParameters | None = None
    data: list[str | bool | int | float] | None = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] | None = Field(
        default=None, description="`warnings`, if there are any, as JSON in a string."
    )
    outputs: list[OutputTensor]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class Liveness(BaseModel):
    live: bool


class Readiness(Liveness):
    ready: bool


class ModelReadiness(BaseModel):
    name: str
    model_name: str
    ready: bool


class ModelMetadata(BaseModel):
    name: str
    model_name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class InferenceError(BaseModel):
    error: str
