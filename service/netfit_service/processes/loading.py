"""A quicker start for the service's processes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Pause garbage collection during large imports, and exempt what they create from it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
