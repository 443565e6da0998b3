import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from sqlalchemy import exc

T = TypeVar("T")

# This is well under the 10 s that Prometheus waits for a scrape.
_SECONDS = 3


class Probe(Generic[T]):
    """A database query that returns or times out within a few seconds.

    A call to an unresponsive database cannot be interrupted, so it runs in a thread. Concurrent
    callers share the call that is under way, so threads do not pile up.
    """

    def __init__(self, ask: Callable[[], T]) -> None:
        self._ask = ask
        self._lock = threading.Lock()
        self._answer: Future[T] | None = None

    def __call__(self) -> T:
        with self._lock:
            if self._answer is None or self._answer.done():
                self._answer = Future()
                threading.Thread(target=self._run, args=(self._answer,), daemon=True).start()
            answer = self._answer
        try:
            return answer.result(_SECONDS)
        except TimeoutError:
            raise exc.TimeoutError(f"It gave no answer in {_SECONDS} s.") from None

    def _run(self, answer: Future[T]) -> None:
        try:
            answer.set_result(self._ask())
        except Exception as error:
            answer.set_exception(error)
