"""Accuracy on public tables, with the specs that the docs give."""

import numpy as np

from tests.engine.tables import fit, read_table


def mean_test_score(path, target, score, seeds=1, **fields):
    table = read_table(path)
    return np.mean(
        [fit(table, target, seed=s, **fields).metrics["test"][score] for s in range(seeds)]
    )


def test_concrete_with_defaults(data):
    assert mean_test_score(data / "tabular/concrete.csv", "strength", "rmse") < 5


def test_penguins_with_defaults(data):
    assert mean_test_score(data / "tabular/penguins.csv", "species", "accuracy") > 0.975


def test_perceptrons_do_not_join_a_process_to_its_harm(data):
    """The target is learned as a logarithm, in which they seem to help."""
    table = {name: column[:250] for name, column in read_table(data / "tabular/yacht.csv").items()}
    default, alone = (
        fit(table, "residuary_resistance", **fields).metrics["test"]["rmse"]
        for fields in ({}, {"model": {"type": "rbf", "gaussian_process": True}})
    )
    assert default <= alone * (1 + 1e-9)
