"""One Python file: the text of `python_template.py`, with the model written into it."""

import json
from importlib.resources import files
from typing import Any

from netfit_engine.host import (
    CASED_CODE,
    INSIGNIFICANT,
    RUN_LENGTHS,
    WORD,
    CategoricalFeature,
    Feature,
    NumericFeature,
    TextFeature,
)
from netfit_service.ingest.features import is_flag
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.types.date_formats import is_all_digits, strptime_formats
from netfit_service.ingest.types.date_numbers import DIGITS, UNIX_TICKS, least_unix_time
from netfit_service.ingest.types.times import TIME_OF_DAY, TIME_PARTS
from netfit_service.ingest.types.units import CASED_UNIT, WITH_UNIT
from netfit_service.ingest.types.values import MISSING_NUMBERS, TRUTHS
from netfit_service.models.exports.formats import MISSING_TEXTS
from netfit_service.models.exports.python_program import python_body
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import predicts_lists

_OPENING, _CLOSING = "# The model is written here.\n", "# The model ends here.\n"
_LINE = 88


def export(loaded: LoadedModel) -> bytes:
    template = files(__package__).joinpath("python_template.py").read_text("utf-8")
    head, tail = template.partition(_OPENING)[0], template.partition(_CLOSING)[2]
    model, arrays = loaded.model, dict[int, tuple[int, Any]]()
    program = model.program(with_bounds=model.uncertainty is not None)
    body = "".join(f"    {line}\n" for line in python_body(program, ["cells", "quantiles"], arrays))
    described = {
        "features": [_describe(feature) for feature in model.features],
        "targets": model.targets,
        "classes": model.classes,
        "threshold": model.threshold and [model.threshold.position, model.threshold.probability],
        "as_list": predicts_lists(model),
        "scores": model.uncertainty.scores.tolist() if model.uncertainty else [[]],
        "patterns": {
            "code": CASED_CODE,
            "insignificant": INSIGNIFICANT,
            "word": WORD,
            "with_unit": WITH_UNIT,
            "cased_unit": CASED_UNIT,
        },
        "arrays": [array.tolist() for _, array in arrays.values()],
    }
    # Names and labels appear only inside string literals, as JSON in ASCII. Python also reads a
    # large model many times faster from JSON than from lists of literals.
    text = json.dumps(described, separators=(",", ":"))
    literals = (f"    {text[at : at + _LINE]!r}\n" for at in range(0, len(text), _LINE))
    written = (
        f"# {loaded.ref}, {loaded.id}\n"
        f"MODEL = json.loads(\n{''.join(literals)})\n"
        f"_MISSING_LABELS = set({MISSING_TEXTS})\n"
        f"_MISSING_NUMBERS = set({sorted({'', *MISSING_NUMBERS})})\n\n\n"
        f"def _evaluate(cells, quantiles, A):\n{body}"
    )
    return (head + written + tail).encode()


def _describe(feature: Feature) -> dict[str, Any]:
    described: dict[str, Any] = {"name": feature.name, "type": feature.type}
    described |= {"missing": feature.missing, "units": feature.units, "unit_of": None}
    if isinstance(feature, CategoricalFeature):
        return described | {"spellings": feature.spellings, "unit_of": feature.unit_of}
    if isinstance(feature, TextFeature):
        known = feature.vocabulary
        return described | {
            "terms": {term: row for row, term in enumerate(known.terms)},
            "runs": {run: row for row, run in enumerate(known.runs, len(known.terms))},
            "run_lengths": RUN_LENGTHS,
            "vectors": known.vectors.tolist(),
            "size": known.vectors.shape[1],
        }
    if feature.type == "numeric":
        remembered = NumberFormat.parse(feature.format)
        has_points = remembered is not None and remembered.thousands == "."
        return described | {"spellings": TRUTHS if is_flag(feature) else {}, "points": has_points}
    if feature.type == "time":
        return described | {"formats": (TIME_OF_DAY, TIME_PARTS)}
    return described | _describe_dates(feature)


def _describe_dates(feature: NumericFeature) -> dict[str, Any]:
    date_format = feature.format or ""
    return {
        "formats": strptime_formats(feature.format),
        "is_digits": is_all_digits(date_format),
        "digits": DIGITS.get(date_format),
        "ticks": UNIX_TICKS.get(date_format),
        "least": least_unix_time(feature),
        "utc_offset": feature.utc_offset,
        "last_year": feature.last_year,
    }
