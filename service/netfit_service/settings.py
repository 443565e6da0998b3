"""The settings. Each is read from the environment variable NETFIT_ plus its name in capitals."""

import base64
import re
import sys
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from netfit_service.db import Database
from netfit_service.errors import StartupError
from netfit_service.ingest.limits import TableLimits

_KEY = re.compile(r"[!-~]+")
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9._:\[\]-]+")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")
_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?")
_SECRET = re.compile(r"whsec_([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_IN_ANY_CASE = BeforeValidator(lambda given: str(given).lower())


def _split_at_commas(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return [part.strip() for part in given.split(",") if part.strip()]


_WITH_COMMAS = BeforeValidator(_split_at_commas)


class ServingSettings(BaseModel):
    model_cache_bytes: ByteSize = Field(
        default=ByteSize(512 * 2**20),
        ge=0,
        description="Memory for models that are kept ready to predict, in each API process.",
    )
    max_request_bytes: ByteSize = Field(
        default=ByteSize(128 * 2**20),
        gt=0,
        description="Bytes of a prediction request or an imported model, as sent and after "
        "decompression.",
    )
    max_prediction_rows: int = Field(
        default=2_000_000, gt=0, description="Rows of one prediction request."
    )
    max_prediction_values: int = Field(
        default=20_000_000,
        gt=0,
        description="Numbers in one answer: predictions, probabilities, bounds and gradients.",
    )
    log_days: float = Field(
        default=180,
        gt=0,
        le=36_500,
        description="How long logged predictions and their outcomes are kept.",
    )
    log_rows: int = Field(
        default=5_000_000,
        gt=0,
        description="The maximum number of logged predictions for one model name.",
    )
    log_bytes: ByteSize = Field(
        default=ByteSize(2**30),
        gt=0,
        description="The maximum compressed size of one name's logged predictions.",
    )
    batch_processes: int = Field(
        default=2,
        ge=1,
        description="The most child processes that answer large prediction requests at a time.",
    )


class JobSettings(BaseModel):
    slots: int | None = Field(
        default=None,
        ge=0,
        description="How many jobs a process trains at once. By default, to fit cores and memory.",
    )
    job_threads: int | None = Field(
        default=None, ge=1, description="Threads for each job. By default, its share of the cores."
    )
    job_memory: ByteSize | None = Field(
        default=None,
        gt=0,
        description="The most memory for each job, as in `4GiB`. By default, a slot's share.",
    )
    job_niceness: int = Field(
        default=10,
        ge=0,
        le=19,
        description="The niceness of training, which lowers its CPU priority below serving.",
    )
    max_queued_jobs: int = Field(
        default=1000, ge=1, description="With this many jobs waiting, a submission answers 429."
    )
    checkpoint_seconds: float = Field(
        default=10, gt=0, description="How often a running job saves its state."
    )
    worker_timeout_seconds: float = Field(
        default=10, ge=1, description="A worker that is silent for this long loses its jobs."
    )
    queue_poll_seconds: float = Field(
        default=0.15, gt=0, description="How often a worker with a free slot looks for a job."
    )


class AccessSettings(BaseModel):
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode, _WITH_COMMAS] = Field(
        default=(), description="Keys with all rights, separated by commas."
    )
    predict_keys: Annotated[tuple[SecretStr, ...], NoDecode, _WITH_COMMAS] = Field(
        default=(),
        description="Keys that only predict, and read models' descriptions and `/metrics`.",
    )
    auth: bool = Field(
        default=True,
        description="`off` lets a service with no keys listen on any address and answer anyone.",
    )
    cors_origins: Annotated[tuple[str, ...], NoDecode, _WITH_COMMAS] = Field(
        default=(),
        description="Origins whose pages may call the API, separated by commas, or `*` for all.",
    )

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.predict_keys)

    @property
    def is_local_only(self) -> bool:
        return self.auth and not self.has_keys

    @field_validator("api_keys", "predict_keys")
    @classmethod
    def _valid_in_a_header(cls, keys: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        if not all(_KEY.fullmatch(key.get_secret_value()) for key in keys):
            raise ValueError("Write keys in ASCII with no blanks, and put commas between them.")
        return keys

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(_DEFAULT_PORT.sub(r"\1\2", one.lower().rstrip("/")) for one in given)
        if not all(map(_ORIGIN.fullmatch, origins)):
            raise ValueError("Write each origin as https://HOST or http://HOST:PORT, with no path.")
        return origins

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.has_keys and not self.auth:
            raise ValueError("NETFIT_AUTH=off is set beside keys. Unset the one or the others.")
        if set(self.api_keys) & set(self.predict_keys):
            raise ValueError("A key is in both NETFIT_API_KEYS and NETFIT_PREDICT_KEYS.")
        if self.is_local_only and "*" in self.cors_origins:
            raise ValueError(
                "With no keys, NETFIT_CORS_ORIGINS=* would hand the service to every web page. "
                "List the origins, or set NETFIT_API_KEYS."
            )
        return self


class WebhookSettings(BaseModel):
    webhook_hosts: Annotated[tuple[str, ...], NoDecode, _WITH_COMMAS] = Field(
        default=(),
        description="Each HOST or HOST:PORT that webhooks may call, separated by commas.",
    )
    webhook_secret: Annotated[tuple[SecretStr, ...], NoDecode, _WITH_COMMAS] = Field(
        default=(),
        description="What signs webhooks: `whsec_` and 24 or more bytes in base64. Each of "
        "several, separated by commas, adds a signature.",
    )

    @property
    def webhook_keys(self) -> list[bytes]:
        secrets = (secret.get_secret_value() for secret in self.webhook_secret)
        return [base64.b64decode(secret.removeprefix("whsec_")) for secret in secrets]

    @field_validator("webhook_hosts")
    @classmethod
    def _only_hosts(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(map(str.lower, given))
        if not all(map(_HOST.fullmatch, hosts)):
            raise ValueError("Write each as HOST or HOST:PORT, with no scheme, path or wildcard.")
        return hosts

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        secrets = [secret.get_secret_value() for secret in self.webhook_secret]
        if (self.webhook_hosts and not secrets) or not all(map(_SECRET.fullmatch, secrets)):
            raise ValueError(
                "Webhooks need NETFIT_WEBHOOK_SECRET, made as by "
                "`echo whsec_$(openssl rand -base64 32)`."
            )
        return self


class LogSettings(BaseModel):
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _IN_ANY_CASE] = Field(
        default="info", description="The lowest level that is logged. `debug` adds every request."
    )
    log_format: Annotated[Literal["auto", "text", "json"], _IN_ANY_CASE] = Field(
        default="auto", description="`auto` writes text to a terminal, and JSON lines elsewhere."
    )


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('netfit', appauthor=False) / 'netfit.db'}"


class Settings(
    BaseSettings,
    TableLimits,
    ServingSettings,
    JobSettings,
    AccessSettings,
    WebhookSettings,
    LogSettings,
):
    model_config = SettingsConfigDict(env_prefix="NETFIT_", env_ignore_empty=True)

    host: str = Field(default="127.0.0.1", description="The address that `serve` listens on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port that `serve` listens on.")
    api_processes: int = Field(
        default=1, ge=1, le=256, description="How many processes of `serve` answer requests."
    )
    keep_alive_seconds: int = Field(
        default=75, ge=1, description="How long `serve` keeps an idle connection open."
    )
    max_body_bytes: ByteSize = Field(
        default=ByteSize(8 * 2**20),
        gt=0,
        description="The largest body of a request that holds no table or model, such as a job's.",
    )
    max_request_seconds: float = Field(
        default=900,
        gt=0,
        description="How long the work of one request may take, not counting the wait for its "
        "turn.",
    )
    database_url: str = Field(
        default_factory=_default_database_url,
        repr=False,
        description="`sqlite:///PATH` or `postgresql://USER:PASSWORD@HOST/NAME`. "
        "By default, a SQLite file in the user's data folder.",
    )
    database_connections: int = Field(
        default=10, ge=2, description="The most connections that the API opens to the database."
    )
    database_timeout_seconds: float = Field(
        default=15,
        gt=0,
        description="How long a request waits for a connection or a lock before it answers 503.",
    )
    migrate: bool = Field(
        default=True, description="Whether `serve` upgrades the schema as it starts."
    )

    @field_validator("port", mode="before")
    @classmethod
    def _unless_set_by_kubernetes(cls, given: Any) -> Any:
        """Ignore NETFIT_PORT=tcp://ADDRESS:PORT, set by Kubernetes for a Service named netfit."""
        if str(given).startswith("tcp://"):
            raise PydanticUseDefault
        return given

    @field_validator("api_processes")
    @classmethod
    def _several_on_linux_alone(cls, count: int) -> int:
        if count > 1 and sys.platform != "linux":
            raise ValueError("Only Linux deals the connections to a port among several processes.")
        return count

    def open_database(self, idle_seconds: float | None = None) -> Database:
        return Database(
            self.database_url,
            connections=self.database_connections,
            timeout_seconds=self.database_timeout_seconds,
            idle_seconds=idle_seconds,
        )


def load_settings(**flags: Any) -> Settings:
    """Load this process's settings. A flag that was given overrides its environment variable."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        # Values are left out, as some are secrets.
        lines = [
            "".join(f"NETFIT_{name}: ".upper() for name in fault["loc"][:1])
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
        ]
        raise StartupError("\n".join(lines)) from None
