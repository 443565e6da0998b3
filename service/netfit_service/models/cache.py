"""Models kept ready to predict, within a memory bound, and kept current from the database."""

import asyncio
import contextlib
import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator

from netfit_service.db import UNAVAILABLE, Database, log_outage
from netfit_service.errors import ProblemError
from netfit_service.models import operations
from netfit_service.models.directory import Directory
from netfit_service.models.documents import unpack_and_count
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.names import not_found, parse_reference

logger = logging.getLogger(__name__)

# Changes made by other processes must become visible within a second.
_POLL_SECONDS = 0.25


class ModelCache:
    def __init__(self, database: Database, max_bytes: int, timeout_seconds: float) -> None:
        self.directory = Directory(database, timeout_seconds)
        self._database = database
        self._max_bytes = max_bytes
        self._bytes = 0
        # The least recently used model comes first.
        self._kept: OrderedDict[str, LoadedModel] = OrderedDict()
        self._lock = threading.Lock()
        self._loading: dict[str, asyncio.Future[LoadedModel]] = {}

    async def get(self, ref: str) -> LoadedModel:
        """Return the model that `ref` refers to. A cached model needs no query."""
        if model_id := self.directory.ids.get(ref):
            if loaded := self._use(model_id):
                return loaded
            # The model may be deleted just before it is loaded, and `ref` may then mean another.
            with contextlib.suppress(ProblemError):
                return await self._load_once(model_id)
        parse_reference(ref)
        await asyncio.to_thread(self._refresh)
        if model_id := self.directory.ids.get(ref):
            return self._use(model_id) or await self._load_once(model_id)
        raise not_found(ref)

    def refresh(self) -> None:
        """Bring every committed change into this process. Blocks; any thread may call it."""
        # In an outage, polling brings the change in once the database is back.
        with contextlib.suppress(*UNAVAILABLE):
            self._refresh()

    @contextlib.contextmanager
    def polling(self) -> Iterator[None]:
        stopped = threading.Event()
        # A daemon, so that a database that hangs cannot keep the process from ending.
        threading.Thread(target=self._poll, args=(stopped,), name="models", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _poll(self, stopped: threading.Event) -> None:
        failing = False
        while not stopped.wait(_POLL_SECONDS):
            try:
                self._refresh()
                failing = False
            except Exception as error:
                if not failing:
                    log_outage(error)
                failing = True

    def _refresh(self) -> None:
        if self.directory.refresh():
            with self._lock:
                for deleted in [one for one in self._kept if one not in self.directory.ids]:
                    self._bytes -= self._kept.pop(deleted).memory_bytes

    def _use(self, model_id: str) -> LoadedModel | None:
        with self._lock:
            if loaded := self._kept.get(model_id):
                self._kept.move_to_end(model_id)
            return loaded

    async def _load_once(self, model_id: str) -> LoadedModel:
        """Load a model. Concurrent requests for the same model share one load."""
        if model_id not in self._loading:
            loading = asyncio.ensure_future(asyncio.to_thread(self._load, model_id))
            loading.add_done_callback(lambda _: self._loading.pop(model_id))
            self._loading[model_id] = loading
        return await asyncio.shield(self._loading[model_id])

    def _load(self, model_id: str) -> LoadedModel:
        with self._database.reading() as session:
            row = operations.resolve(session, model_id)
            document = operations.read_document(session, model_id)
        loaded = LoadedModel(row.id, row.name, row.version, *unpack_and_count(document))
        if loaded.memory_bytes > self._max_bytes:
            logger.warning(
                "%s is loaded for each request: it needs %d bytes, above NETFIT_MODEL_CACHE_BYTES.",
                loaded.ref,
                loaded.memory_bytes,
            )
            return loaded
        with self._lock:
            self._kept[model_id] = loaded
            self._bytes += loaded.memory_bytes
            while self._bytes > self._max_bytes:
                self._bytes -= self._kept.popitem(last=False)[1].memory_bytes
        return loaded
