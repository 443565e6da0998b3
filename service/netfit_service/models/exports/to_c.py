"""One C99 file, from the template `model.c.jinja`."""

import re
from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from numpy.typing import ArrayLike

from netfit_engine.data.table import Label, label_text
from netfit_service.errors import ProblemError
from netfit_service.ingest.problems import quoted
from netfit_service.models.exports.categories import MISSING_TEXTS, input_of_missing
from netfit_service.models.loaded import LoadedModel

# Expressions in the weighted sum `a`, and in the squared distance `q`.
_ACTIVATIONS = {
    "linear": "a",
    "tanh": "tanh(a)",
    "tanh_half": "tanh(a / 2)",
    "logistic": "(tanh(a / 2) + 1) / 2",
    "relu": "a < 0 ? 0 : a",
    "step": "a >= 0",
    "softmax": "a",
}
_KERNELS = {
    "gaussian": "exp(-q / 2)",
    "inverse_multiquadric": "1 / sqrt(1 + q)",
    "multiquadric": "-sqrt(1 + q)",
    "exponential": "exp(-sqrt(q))",
    "matern32": "(1 + sqrt(3 * q)) * exp(-sqrt(3 * q))",
    "matern52": "(1 + sqrt(5 * q) + 5 * q / 3) * exp(-sqrt(5 * q))",
    "linear": "-sqrt(q)",
    "cubic": "q * sqrt(q)",
    "thin_plate": "q > 0 ? q * log(q) / 2 : 0",
}
# Everything else is escaped: quotes, backslashes, the ? of trigraphs, and the marks of comments.
_NOT_PLAIN = re.compile(rb"[^A-Za-z0-9 _.,:;()\[\]<>=+%&@#-]")
_NUMBERS_PER_LINE = 4


def export(loaded: LoadedModel) -> bytes:
    model = loaded.model
    has_softmax = any(
        member.decoder
        or any(one.activation == "softmax" for one in getattr(member.network, "layers", ()))
        for member in model.members
    )
    source = _template().render(
        loaded=loaded,
        model=model,
        prefix=loaded.name.replace("-", "_"),
        has_softmax=has_softmax,
        activations=_ACTIVATIONS,
        kernels=_KERNELS,
        missing_texts=MISSING_TEXTS,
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
    environment.filters |= {"text": _text, "array": _array, "input_of_missing": input_of_missing}
    return environment.get_template("model.c.jinja")


def _text(label: Label) -> str:
    """A string literal of the label's UTF-8. Unlike hex, an octal escape has a fixed length."""
    text = label_text(label)
    if "\0" in text:
        detail = f"A C string cannot hold {quoted(text)}, which has a NUL. Use another format."
        raise ProblemError(422, "export_unavailable", detail)
    escaped = _NOT_PLAIN.sub(lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _array(numbers: ArrayLike) -> str:
    """An initializer, row after row, that reads back to the last bit."""
    texts = list(map(repr, np.ravel(numbers).tolist()))
    starts = range(0, len(texts), _NUMBERS_PER_LINE)
    lines = (", ".join(texts[start : start + _NUMBERS_PER_LINE]) for start in starts)
    return "{\n        " + ",\n        ".join(lines) + "}"
