"""Prints the weights of a model's perceptrons, from its JSON export."""

from typing import Any

import typer

from netfit_service.cli import display


def print_weights(document: dict[str, Any]) -> None:
    """Print a table for each layer, with a row for each unit."""
    networks = [member["network"] for member in document.get("members", ())]
    if not networks or any(network["type"] != "mlp" for network in networks):
        raise typer.BadParameter(
            "Only perceptrons and linear models are printed. `netfit export` writes any model.",
            param_hint="REF",
        )
    names = [feature["name"] for feature in document["features"]]
    for number, network in enumerate(networks, 1):
        if len(networks) > 1:
            display.line(f"Network {number} of {len(networks)}", "bold")
        _print_layers(network["layers"], names)


def _print_layers(layers: list[dict[str, Any]], features: list[str]) -> None:
    count = len(layers[0]["weights"][0])
    # A category or a date gives the network several inputs.
    sources = features if count == len(features) else [f"input {at + 1}" for at in range(count)]
    for depth, layer in enumerate(layers, 1):
        prefix = "output " if depth == len(layers) else f"h{depth}."
        units = [f"{prefix}{at + 1}" for at in range(len(layer["biases"]))]
        rows = zip(units, layer["biases"], layer["weights"], strict=True)
        display.line(f"Layer {depth} ({layer['activation']})", "bold")
        display.table(["Unit", "Bias", *sources], [[unit, b, *w] for unit, b, w in rows])
        sources = units
