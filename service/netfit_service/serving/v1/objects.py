"""Parses rows given as JSON objects without making a dict for each, which saves a third."""

from functools import lru_cache
from typing import Any

from msgspec import UNSET, DecodeError, defstruct
from msgspec.json import Decoder
from msgspec.structs import asdict, astuple

from netfit_service.serving.options import Options

# For a smaller body, trying this parser costs more than it can save.
FEWEST_BYTES = 4096


def parse_objects(names: tuple[str, ...], content: bytes) -> dict[str, Any] | None:
    """Return the body, with each of its `instances` as a tuple in the order of `names`.

    Return None unless every instance has all of those keys, spelled exactly so, and the body's
    other fields are all `Options`.
    """
    try:
        fields = asdict(_decoder(names).decode(content))
    # msgspec also raises ValueError for field names that JSON would have to escape.
    except (DecodeError, ValueError, RecursionError):
        return None
    fields["instances"] = list(map(astuple, fields["instances"]))
    return {name: value for name, value in fields.items() if value is not UNSET}


@lru_cache(maxsize=64)
def _decoder(names: tuple[str, ...]) -> Decoder[Any]:
    keys = {f"at_{at}": name for at, name in enumerate(names)}
    row: Any = defstruct("Row", keys, rename=keys, gc=False)
    options = [(name, Any, UNSET) for name in Options.model_fields]
    body = defstruct("Body", [("instances", list[row]), *options], forbid_unknown_fields=True)
    return Decoder(body)
