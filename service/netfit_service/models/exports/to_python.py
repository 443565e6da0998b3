"""One Python file: the text of `python_template.py`, with the model written into it."""

import json
from importlib.resources import files

from netfit_service.ingest.types.values import MISSING_NUMBERS
from netfit_service.models.exports.categories import MISSING_TEXTS
from netfit_service.models.loaded import LoadedModel

_OPENING, _CLOSING = "# The model is written here.\n", "# The model ends here.\n"
_LINE = 88


def export(loaded: LoadedModel) -> bytes:
    template = files(__package__).joinpath("python_template.py").read_text("utf-8")
    head, tail = template.partition(_OPENING)[0], template.partition(_CLOSING)[2]
    # Names and labels appear only inside string literals, as JSON in ASCII. Python also reads a
    # large model many times faster from JSON than from lists of literals.
    text = json.dumps(loaded.model.to_document(), separators=(",", ":"))
    literals = (f"    {text[at : at + _LINE]!r}\n" for at in range(0, len(text), _LINE))
    model = (
        f"# {loaded.ref}, {loaded.id}\n"
        f"MODEL = json.loads(\n{''.join(literals)})\n"
        f"_MISSING_LABELS = set({MISSING_TEXTS})\n"
        f"_MISSING_NUMBERS = set({sorted({'', *MISSING_NUMBERS})})\n"
    )
    return (head + model + tail).encode()
