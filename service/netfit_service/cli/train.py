from typing import Annotated, Any, Literal

import typer

from netfit_service.cli import reading
from netfit_service.cli.common import AsJson, NewTags, Url, connected, write_json
from netfit_service.cli.spec import (
    column_names,
    layer_sizes,
    mistake_costs,
    overlaid,
    read_spec,
    transforms_by_column,
)
from netfit_service.cli.uploads import dataset_at

commands = typer.Typer()


def _in(panel: str, help_text: str, *flags: str, **options: Any) -> Any:
    return typer.Option(
        *flags, help=help_text, rich_help_panel=panel, show_default=False, **options
    )


def _columns(help_text: str, *flags: str) -> Any:
    return _in("Columns (repeat a flag, or use commas)", help_text, *flags, metavar="COLUMN")


@commands.command()
def train(
    files: Annotated[
        list[str],
        typer.Argument(
            help="A table, - for standard input, or a dataset's id. Several are stacked."
        ),
    ],
    target: Annotated[list[str] | None, _columns("What to predict.", "--target", "-t")] = None,
    features: Annotated[list[str] | None, _columns("The inputs. By default, the rest.")] = None,
    exclude: Annotated[list[str] | None, _columns("Columns not to use as inputs.")] = None,
    categorical: Annotated[
        list[str] | None, _columns("Numeric columns to treat as labels.")
    ] = None,
    transform: Annotated[
        list[str] | None,
        _in("Model", "How to treat a column, as in price=log. Repeat it.", metavar="COLUMN=NAME"),
    ] = None,
    increasing: Annotated[
        list[str] | None, _columns("Inputs whose rise never lowers the prediction.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, _columns("Inputs whose rise never raises the prediction.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The name to store the model under.")] = None,
    tag: NewTags = None,
    promote: Annotated[
        str | None, typer.Option(help="Move this alias, if the model is no worse.", metavar="ALIAS")
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Serve the model without comparing it to the one served now."),
    ] = False,
    webhook: Annotated[str | None, typer.Option(help="A URL to notify when the job ends.")] = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        _in("Model", "By default, it is inferred from the target."),
    ] = None,
    model: Annotated[
        str | None,
        _in("Model", "linear, mlp, rbf, wide, or auto to search. By default, a blend."),
    ] = None,
    hidden: Annotated[
        str | None, _in("Model", "The sizes of the hidden layers, as in 20 or 32,16.")
    ] = None,
    activation: Annotated[
        str | None, _in("Model", "The activation of an mlp, such as tanh or relu.")
    ] = None,
    kernel: Annotated[str | None, _in("Model", "The kernel of an rbf, such as gaussian.")] = None,
    ensemble: Annotated[int | None, _in("Model", "How many networks to average.")] = None,
    private: Annotated[
        bool, _in("Model", "Use only networks that hold no training row.", "--private")
    ] = False,
    init_from: Annotated[
        str | None, _in("Model", "An existing model to continue training.")
    ] = None,
    loss: Annotated[
        str | None, _in("Training", "Such as huber, poisson for counts or gamma for amounts.")
    ] = None,
    optimizer: Annotated[
        str | None, _in("Training", "Such as levenberg_marquardt or soap.")
    ] = None,
    regularizer: Annotated[str | None, _in("Training", "Such as bayesian or none.")] = None,
    epsilon: Annotated[
        float | None,
        _in("Training", "Stop when the gradient's norm falls to this fraction of its first value."),
    ] = None,
    max_iterations: Annotated[
        int | None, _in("Training", "The maximum number of steps or epochs.")
    ] = None,
    max_seconds: Annotated[
        float | None, _in("Training", "The time limit, which is also the budget of auto.")
    ] = None,
    validation: Annotated[float | None, _in("Training", "The share of validation rows.")] = None,
    test: Annotated[float | None, _in("Training", "The share of test rows.")] = None,
    split_by_time: Annotated[
        str | None, _in("Training", "Hold out the latest rows by this column.", metavar="COLUMN")
    ] = None,
    folds: Annotated[int | None, _in("Training", "Cross-validate with this many folds.")] = None,
    refit: Annotated[bool, _in("Training", "Then train again on all rows.", "--refit")] = False,
    seed: Annotated[int | None, _in("Training", "The same seed gives the same model.")] = None,
    positive: Annotated[str | None, _in("Decision", "The class to act on.")] = None,
    recall: Annotated[
        float | None, _in("Decision", "The share of the positive rows that must be found.")
    ] = None,
    precision: Annotated[
        float | None, _in("Decision", "The share of positive predictions that must be right.")
    ] = None,
    costs: Annotated[
        str | None,
        _in("Decision", "The costs of a false positive and a false negative, as in 5,120."),
    ] = None,
    maximize: Annotated[
        Literal["f1"] | None, _in("Decision", "Balance precision and recall.")
    ] = None,
    threshold: Annotated[
        float | None, _in("Decision", "Predict the positive class at or above this probability.")
    ] = None,
    delimiter: reading.Delimiter = None,
    decimal: reading.Decimal = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    missing: reading.Missing = None,
    read: reading.Read = None,
    spec: Annotated[
        str | None,
        typer.Option(help="Any fields of a job, as JSON or a JSON file. Flags override them."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the job's plan, and train nothing.")
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Print the job's id, and do not wait.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Upload a table, train a model on it, and print its scores."""
    from netfit_service.cli import watching

    flags = {
        "name": name,
        "tags": tag,
        "promote": {"alias": promote},
        "webhook": webhook,
        "task": task,
        "model": {
            "type": model,
            "hidden": layer_sizes(hidden),
            "activation": activation,
            "kernel": kernel,
        },
        "ensemble": ensemble,
        "private": private or None,
        "init_from": init_from,
        "transforms": transforms_by_column(transform),
        "loss": loss,
        "optimizer": {"type": optimizer},
        "regularizer": {"type": regularizer},
        "stopping": {
            "epsilon": epsilon,
            "max_iterations": max_iterations,
            "max_seconds": max_seconds,
        },
        "split": {"validation": validation, "test": test, "folds": folds, "refit": refit or None},
        "seed": seed,
        "decision": {
            "positive": positive,
            "recall": recall,
            "precision": precision,
            "costs": mistake_costs(costs),
            "maximize": maximize,
            "threshold": threshold,
        },
    }
    fields = overlaid(read_spec(spec), flags)
    if force:
        fields["promote"] = {"alias": "default", **(fields.get("promote") or {}), "force": True}
    if split_by_time is not None:
        fields["split"] = (fields.get("split") or {}) | {"by": {"time": split_by_time}}
    if not target and "target" not in fields:
        raise typer.BadParameter("Name the column to predict.", param_hint="--target")
    options = reading.read_options(
        read, delimiter=delimiter, decimal=decimal, header=header, sheet=sheet, missing=missing
    )
    with connected(url) as client, dataset_at(client, files, options) as dataset:
        targets = column_names(target, dataset)
        columns = {
            "target": targets[0] if targets and len(targets) == 1 else targets,
            "features": column_names(features, dataset),
            "exclude": column_names(exclude, dataset),
            "categorical": column_names(categorical, dataset),
            "monotone": dict.fromkeys(column_names(increasing, dataset) or (), "increasing")
            | dict.fromkeys(column_names(decreasing, dataset) or (), "decreasing")
            or None,
        }
        fields = overlaid(fields, columns)
        if dry_run:
            write_json(client.plan(dataset["id"], **fields))
        else:
            watching.run_job(client, dataset, fields, detach=detach, as_json=as_json)
