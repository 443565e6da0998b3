import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import metadata
from types import SimpleNamespace
from typing import Any, cast

from fastapi import FastAPI
from pydantic import TypeAdapter
from starlette.applications import Starlette
from starlette.types import ASGIApp

from netfit_service.analysis import routes as analysis
from netfit_service.analysis.design import routes as design
from netfit_service.analysis.drift import routes as drift
from netfit_service.analysis.outcomes import routes as outcomes
from netfit_service.analysis.report import routes as report
from netfit_service.cleanup import routes as cleanup
from netfit_service.datasets import routes as datasets
from netfit_service.db import Database
from netfit_service.errors import Problem, problem_responses
from netfit_service.http import docs, health
from netfit_service.http.fast_path import FastPath
from netfit_service.http.generators import suit_generators
from netfit_service.http.guard import guarded
from netfit_service.http.head import HeadAsGet
from netfit_service.http.metrics import Metrics
from netfit_service.http.problems import add_problem_handlers
from netfit_service.http.recorder import Recorder
from netfit_service.jobs import routes as jobs
from netfit_service.jobs.capacity import Capacity
from netfit_service.jobs.operations import dataset_is_needed
from netfit_service.jobs.request import request_adapter
from netfit_service.jobs.waiting import JobWatcher
from netfit_service.jobs.webhooks import Courier
from netfit_service.models import routes as models
from netfit_service.models.cache import ModelCache
from netfit_service.promotion import routes as promotion
from netfit_service.routing.lanes import Lanes
from netfit_service.routing.limits import Limits
from netfit_service.serving.dispatch import Dispatcher
from netfit_service.serving.forecasts import routes as forecasts
from netfit_service.serving.log.book import Logbook
from netfit_service.serving.log.chunks import Retention
from netfit_service.serving.traffic.monitor import Monitor
from netfit_service.serving.v1 import routes as v1
from netfit_service.serving.v2 import routes as v2
from netfit_service.settings import Settings
from netfit_service.ui import routes as ui


class _App(FastAPI):
    # FastAPI's own `__call__` adds only telemetry and `root_path`, and neither is used.
    __call__ = Starlette.__call__

    def build_middleware_stack(self) -> ASGIApp:
        """Wrap FastAPI's middleware in ours, so even a 500 gets a request id and CORS headers."""
        app = FastPath(super().build_middleware_stack(), [v1.router, v2.router])
        return HeadAsGet(Recorder(guarded(app, self.state.settings), self.state.metrics))

    def openapi(self) -> dict[str, Any]:
        """Return the OpenAPI document, with the problem and job schemas that FastAPI misses."""
        if self.openapi_schema is None:
            document = super().openapi()
            docs.complete(document)
            schemas = document["components"]["schemas"]
            schemas |= _schemas_of(TypeAdapter(Problem), "Problem", prefix="")
            schemas |= _schemas_of(request_adapter(), "JobRequest", prefix="Job")
            suit_generators(document)
        return super().openapi()


def _schemas_of(adapter: TypeAdapter[Any], name: str, prefix: str) -> dict[str, Any]:
    schema = adapter.json_schema(ref_template=f"#/components/schemas/{prefix}{{model}}")
    parts = {prefix + part_name: part for part_name, part in schema.pop("$defs").items()}
    return {**parts, name: schema}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state, settings = app.state, app.state.settings
    state.limits = Limits(settings)
    state.lanes = Lanes(settings.batch_processes)
    state.dispatcher = Dispatcher(state.lanes, Capacity.here(settings).lone_job_threads)
    state.models = ModelCache(
        state.database, settings.model_cache_bytes, settings.database_timeout_seconds
    )
    state.job_watcher = JobWatcher(state.database)
    # Each parsed JSON row is a list. By default, every 700 of them would start a garbage
    # collection.
    gc.set_threshold(50_000)
    with state.models.polling(), state.monitor.running(), state.logbook.running():
        async with Courier(state.database, settings, state.models.refresh).running():
            yield


def create_app(settings: Settings, database: Database) -> FastAPI:
    """Create the API application. The database must already be migrated."""
    package = metadata("netfit")
    app = _App(
        title="netfit",
        summary=package["Summary"],
        version=package["Version"],
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        # Our Recorder counts and logs requests. FastAPI would look for OpenTelemetry at each one.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    # Starlette's own State is slower: it finds an attribute only after an ordinary lookup fails.
    app.state = cast(Any, SimpleNamespace())
    app.state.settings = settings
    app.state.database = database
    app.state.monitor = Monitor(database)
    retention = Retention(settings.log_days, settings.log_rows, settings.log_bytes)
    logbook = app.state.logbook = Logbook(database, retention)
    app.state.metrics = Metrics(database, settings.max_queued_jobs, app.state.monitor, logbook)
    # Passed in, because the datasets package does not import jobs.
    app.state.dataset_is_needed = dataset_is_needed
    add_problem_handlers(app)
    problems = problem_responses("4XX", 503)
    app.include_router(v1.router, responses=problems)
    app.include_router(v2.router)
    app.include_router(forecasts.router, responses=problems)
    app.include_router(promotion.router, responses=problems)
    app.include_router(models.router, responses=problems)
    app.include_router(datasets.router, responses=problems)
    app.include_router(analysis.router, responses=problems)
    app.include_router(design.router, responses=problems)
    app.include_router(drift.router, responses=problems)
    app.include_router(outcomes.router, responses=problems)
    app.include_router(report.router, responses=problems)
    app.include_router(jobs.router, responses=problems)
    app.include_router(cleanup.router, responses=problems)
    app.include_router(health.router)
    app.include_router(docs.router)
    app.include_router(ui.router)
    return app
