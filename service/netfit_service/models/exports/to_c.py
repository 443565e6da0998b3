"""One C99 file, from the template `model.c.jinja`."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from netfit_engine.host import Label, label_text
from netfit_service.errors import ProblemError
from netfit_service.ingest.problems import quoted
from netfit_service.models.exports.c_program import c_array, c_body
from netfit_service.models.exports.c_texts import text_tables
from netfit_service.models.exports.formats import MISSING_TEXTS, spellings_of
from netfit_service.models.loaded import LoadedModel

# These bytes are escaped, including quotes, backslashes, the ? of trigraphs and comment marks.
_NOT_PLAIN = re.compile(rb"[^A-Za-z0-9 _.,:;()\[\]<>=+%&@#-]")


def export(loaded: LoadedModel) -> bytes:
    model = loaded.model
    has_bounds = model.uncertainty is not None
    outputs = ["y", *(["within"] if model.classes else ["lower", "upper"]) * has_bounds]
    source = _template().render(
        loaded=loaded,
        model=model,
        prefix=loaded.name.replace("-", "_"),
        body=c_body(model.program(with_bounds=has_bounds), ["x", "quantiles"], outputs),
        missing_texts=MISSING_TEXTS,
        **text_tables(model),
    )
    return source.encode("ascii")


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "array": c_array, "spellings": spellings_of}
    return environment.get_template("model.c.jinja")


def _text(label: Label) -> str:
    """Return the label as a C string in UTF-8. Escapes are octal, as hex has no fixed length."""
    text = label_text(label)
    if "\0" in text:
        detail = f"A C string cannot hold {quoted(text)}, which has a NUL. Use another format."
        raise ProblemError(422, "export_unavailable", detail)
    escaped = _NOT_PLAIN.sub(lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'
