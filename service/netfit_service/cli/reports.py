"""Prints jobs, models and datasets in a form for people to read."""

import json
import os
import shlex
from contextlib import suppress
from typing import Any

from netfit_service.cli import display
from netfit_service.client import ApiError, Client
from netfit_service.client.connection import default_url

Json = dict[str, Any]

_PARTS = ("train", "validation", "cross_validation", "known_groups", "new_groups", "test")
_SCORES = (
    "rmse",
    "mae",
    "mase",
    "r2",
    "relative_error",
    "accuracy",
    "f1_macro",
    "log_loss",
    "roc_auc",
)
_MOST_LEADERS = 10
_MOST_INPUTS_IN_A_CALL = 30
_MOST_LABELS = 8


def print_jobs(jobs: list[Json]) -> None:
    rows = [
        (
            job["id"],
            job["status"],
            job["name"],
            display.local_time(job["created_at"]),
            _gist(job),
            _tags(job),
        )
        for job in jobs
    ]
    display.table(("Job", "Status", "Name", "Created", "Result", "Tags"), rows)


def print_job(client: Client, job: Json) -> None:
    display.warn(job["warnings"])
    if (webhook := job["webhook"]) and webhook["error"]:
        display.note(f"Its webhook is {webhook['status']}. {webhook['error']}", "yellow")
    if (result := job["result"]) is None:
        display.line(f"{job['id']} ({job['name']}): {job['status']}", "bold")
        if detail := (job["error"]["detail"] if job["error"] else _gist(job)):
            display.line(detail)
        return
    display.line(f"{job['name']}@{result['version']}: {_network(job['spec'])}", "bold")
    steps = f"{result['iterations']:,} iteration{'s' * (result['iterations'] != 1)}"
    ending = f", ended by {result['stop_reason']}" if _ended_by_a_rule(job) else ""
    display.line(f"{steps} in {result['seconds']:.2f} s{ending}")
    if shares := result["details"].get("shares"):
        each = ", ".join(f"{share:.0%} {family}" for family, share in shares.items())
        display.line(f"Networks kept: {result['details']['members']} ({each})")
    _print_leaderboard(job.get("leaderboard") or [])
    _print_scores(result["metrics"])
    outcomes = filter(None, map(result.get, ("serving", "promotion")))
    for message in dict.fromkeys(outcome["message"] for outcome in outcomes):
        display.line()
        display.line(message, "bold")
    with suppress(ApiError):  # The model may have been deleted since.
        _print_decision(model := client.model(result["model_id"]))
        _print_calls(client, model)


def backtest_summary(job: Json) -> str:
    result = job["result"]
    details, scores = result["details"], result["metrics"]["test"]
    ours, naive = (display.cell(one["mae"]) for one in (scores, scores["baseline"]))
    return (
        f"{job['name']}@{result['version']} forecasts {details['series']:,} series after "
        f"{details['origin']}, with the step {details['step']!r}. In a backtest from "
        f"{scores['origins']} origins it was off by {ours} on average. "
        f"Repeating the last season was off by {naive}."
    )


def print_models(models: list[Json]) -> None:
    rows = [
        (
            _ref(model),
            ", ".join(model["aliases"]) or None,
            ", ".join(model["targets"]),
            display.local_time(model["created_at"]),
            _headline(model["metrics"]),
            _tags(model),
        )
        for model in models
    ]
    display.table(("Model", "Aliases", "Predicts", "Created", "Score", "Tags"), rows)


def print_model(client: Client, model: Json) -> None:
    aliases = "".join(f", @{alias}" for alias in model["aliases"])
    display.line(f"{_ref(model)} ({model['id']}{aliases})", "bold")
    classes = f" ({_some(model['classes'])})" if model["classes"] else ""
    parameters = model["parameters"]["total"]
    display.line(f"Predicts {', '.join(model['targets'])}{classes} with {parameters:,} parameters")
    if model["training_rows_held"]:
        display.line(rows_held(model))
    display.line()
    rows = [(one["name"], one["type"], _values(one)) for one in model["features"]]
    display.table(("Input", "Type", "In training"), rows)
    _print_scores(model["metrics"] or {})
    _print_decision(model)
    _print_calls(client, model)


def rows_held(model: Json) -> str:
    return f"The model holds the inputs of {model['training_rows_held']:,} of its training rows."


def print_moves(moves: list[Json]) -> None:
    told = ("action", "from_version", "to_version", "job_id")
    rows = [(display.local_time(move["moved_at"]), *map(move.get, told)) for move in moves]
    display.table(("When", "Action", "From", "To", "Job"), rows)


def print_comparison(comparison: Json) -> None:
    display.warn(comparison["warnings"])
    better = comparison["better"]
    verdict = f"{_ref(comparison[better])} is better" if better else "Neither is better"
    display.line(f"{verdict} by {comparison['metric']}, on {comparison['rows']:,} rows", "bold")
    sides = [comparison["model"], comparison["against"]]
    _print_labelled(
        "Model", [row for one in sides for row in _by_target(_ref(one), one["metrics"])]
    )
    for side in sides:
        if side["may_have_seen_rows"]:
            display.line(f"{_ref(side)} may have trained on some of these rows.")


def print_datasets(datasets: list[Json]) -> None:
    rows = [
        (
            one["id"],
            one["name"],
            one["rows"],
            len(one["columns"]),
            display.local_time(one["created_at"]),
            _tags(one),
        )
        for one in datasets
    ]
    display.table(("Dataset", "Name", "Rows", "Columns", "Created", "Tags"), rows)


def print_dataset(dataset: Json) -> None:
    display.warn(dataset["warnings"])
    display.line(f"{dataset['name']} ({dataset['id']}): {dataset['rows']:,} rows", "bold")
    facts = ("name", "type", "missing", "distinct", "min", "max")
    rows = [[column.get(fact) for fact in facts] for column in dataset["columns"]]
    display.table(("Column", "Type", "Missing", "Distinct", "Least", "Greatest"), rows)


def describe_progress(progress: Json) -> str:
    cost = display.cell(progress["cost"])
    stage = "" if progress["stage"] == "training" else f" ({progress['stage']})"
    return f"iteration {progress['iteration']:,}, cost {cost}{stage}"


def _print_scores(metrics: Json) -> None:
    labelled = []
    for part in _PARTS:
        if scores := metrics.get(part):
            labelled += _by_target(part, scores)
            if baseline := scores.get("baseline"):
                labelled += _by_target(f"{baseline['model']} baseline, {part}", baseline)
    _print_labelled("Rows", labelled)


def _print_labelled(heading: str, labelled: list[tuple[str, Json]]) -> None:
    if labelled:
        names = [name for name in _SCORES if any(name in scores for _, scores in labelled)]
        display.line()
        rows = [(label, *(_score(scores, name) for name in names)) for label, scores in labelled]
        display.table((heading, *names), rows)


def _print_decision(model: Json) -> None:
    if decision := model.get("decision"):
        positive, metrics = decision["positive"], model["metrics"] or {}
        display.line()
        least = f"{decision['threshold']:.3g}"
        display.line(f"It predicts {positive} if that class's probability is at least {least}.")
        if scores := metrics.get("test") or metrics.get("cross_validation"):
            place = model["classes"].index(positive)
            recall, precision = (
                display.cell(list(scores[name].values())[place]) for name in ("recall", "precision")
            )
            display.line(f"On unseen rows its recall is {recall} and its precision {precision}.")


def _by_target(label: str, scores: Json) -> list[tuple[str, Json]]:
    each = scores.get("per_target", {})
    return [(f"{label}: {name}", own) for name, own in each.items()] or [(label, scores)]


def _score(scores: Json, name: str) -> str:
    """Format a score with its standard error, which is meaningful to only two digits."""
    error = scores.get("standard_errors", {}).get(name)
    doubt = f" ± {display.cell(float(f'{error:.2g}'))}" if error else ""
    return display.cell(scores.get(name)) + doubt


def _ended_by_a_rule(job: Json) -> bool:
    """Return whether the reason that training ended is worth printing.

    An iteration limit is worth it only if the user set it. Each network of a blend stops for a
    reason of its own, so otherwise a blend reports only a stop request or a time limit.
    """
    reason = job["result"]["stop_reason"]
    if reason == "max_iterations":
        return reason in (job["request"].get("stopping") or ())
    return reason in ("stopped", "max_seconds") or job["spec"]["model"]["type"] != "blend"


def _print_leaderboard(leaderboard: list[Json]) -> None:
    if leaderboard:
        rows = [
            (_network(row["spec"]), row["score"], row["seconds"], row["share"])
            for row in leaderboard[:_MOST_LEADERS]
        ]
        display.line()
        heading = f"Best {len(rows)} of {len(leaderboard)} tried"
        display.table((heading, leaderboard[0]["metric"], "seconds", "share"), rows)


def _print_calls(client: Client, model: Json) -> None:
    ref, features = _ref(model), model["features"]
    if model.get("forecast"):
        display.line()
        display.line("To forecast:", "bold")
        display.line(f"  curl -X POST {shlex.quote(f'{client.url}/v1/models/{ref}/forecast')}")
        return
    curl = ["curl", shlex.quote(f"{client.url}/v1/models/{ref}/predict")]
    if os.environ.get("NETFIT_API_KEY"):
        curl.append('-H "Authorization: Bearer $NETFIT_API_KEY"')
    if len(features) > _MOST_INPUTS_IN_A_CALL:
        curl.append("--data-binary @FILE")
    else:
        body = json.dumps({"instances": [{one["name"]: _example(one) for one in features}]})
        curl.append(f"-H 'Content-Type: application/json' -d {shlex.quote(body)}")
    elsewhere = "" if client.url == default_url() else f" --url {shlex.quote(client.url)}"
    display.line()
    display.line("To predict:", "bold")
    display.line(f"  netfit predict {ref} FILE{elsewhere}")
    display.line("  " + " ".join(curl))


def _example(feature: Json) -> object:
    low, high = feature["min"], feature["max"]
    if feature["type"] == "numeric" and low is not None:
        # The middle of a skewed range, or of each part of a mixture, is not a typical value.
        middle = low / 2 + high / 2 if feature["typical"] is None else feature["typical"]
        if feature["whole"]:
            return round(middle)
        rounded = float(f"{middle:.3g}")
        return rounded if low <= rounded <= high else middle
    return feature["categories"][0] if feature["categories"] else low


def _network(spec: Json) -> str:
    if forecast := spec.get("forecast"):
        return f"forecast of {forecast['horizon']} steps"
    model = spec.get("model", {})
    layers, families = model.get("hidden"), model.get("networks")
    words = [
        model.get("type"),
        f"of {' + '.join(families)}" if isinstance(families, list) else None,
        ("-".join(map(str, layers)) or "linear") if isinstance(layers, list) else None,
        model.get("activation") if layers else model.get("kernel"),
        f"× {spec['ensemble']}" if spec.get("ensemble", 1) > 1 else None,
    ]
    shape = " ".join(word for word in words if word and word != "auto") or "auto"
    methods = (spec.get(name, {}).get("type") for name in ("optimizer", "regularizer"))
    facts = [shape, *(one for one in methods if one not in (None, "auto", "none"))]
    if spec.get("loss") in ("poisson", "gamma"):
        facts.append(f"{spec['loss']} loss")
    if isinstance(by := spec.get("split", {}).get("by"), dict) and "time" in by:
        facts.append(f"split in time by {by['time']}")
    return ", ".join(facts)


def _gist(job: Json) -> str | None:
    if job["result"]:
        return _headline(job["result"]["metrics"])
    if job["error"]:
        return str(job["error"]["code"])
    return job["progress"] and describe_progress(job["progress"])


def _headline(metrics: Json | None) -> str | None:
    """Return one score as text, from the part of the split that influenced training least."""
    for part in reversed(_PARTS):
        if scores := (metrics or {}).get(part):
            name = "accuracy" if "accuracy" in scores else "r2"
            return f"{part} {name} {display.cell(scores[name])}"
    return None


def _values(feature: Json) -> str:
    if feature["categories"]:
        return _some(feature["categories"])
    if feature["type"] == "text":
        return "any text"
    if feature["type"] == "categorical":
        return "not shown to this key"
    return f"{display.cell(feature['min'])} to {display.cell(feature['max'])}"


def _some(labels: list[object]) -> str:
    more = f" and {len(labels) - _MOST_LABELS} more" if len(labels) > _MOST_LABELS else ""
    return ", ".join(map(str, labels[:_MOST_LABELS])) + more


def _tags(described: Json) -> str:
    return ", ".join(described["tags"])


def _ref(model: Json) -> str:
    return f"{model['name']}@{model['version']}"
