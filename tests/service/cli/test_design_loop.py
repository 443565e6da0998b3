"""Runs go out as files, and come back with their results."""

import polars as pl
import pytest


def fill_in(path):
    """Run the simulation, which crashes where `a` is large."""
    runs = pl.read_csv(path)
    assert runs["y"].is_null().all()
    y = pl.when(pl.col("a") < 0.6).then((pl.col("a") - 0.7) ** 2 + pl.col("b") ** 2)
    runs.with_columns(y=y).write_csv(path)
    return runs


def test_a_mixture_with_failures_goes_from_a_plan_to_the_next_version(netfit, api, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    inputs = [part for name in "abc" for part in ("--input", f"{name}=0..1")]
    netfit("plan", *inputs, "--linear", "a+b+c=1", "--count", 24, "-t", "y", "-o", first)
    fill_in(first)
    netfit("train", first, "-t", "y", "--name", "cli-mixture")
    said = netfit("suggest", "cli-mixture", "--minimize", "y", "--count", 2, "-o", second)
    assert "In every training row" in said.err
    runs = fill_in(second)
    assert (runs["a"] + runs["b"] + runs["c"]).to_list() == pytest.approx([1, 1])
    assert (
        "Stacked 26 rows" in netfit("train", first, second, "-t", "y", "--name", "cli-mixture").err
    )
    best = api.optimize("cli-mixture@2", minimize="y")["items"][0]
    assert 0.4 < best["inputs"]["a"] < 0.6
    assert 0.8 < best["probability_of_success"] < 1
    said = netfit("optimize", "cli-mixture@2", "--match", "y=-5")
    assert "do not reach -5" in said.err
    assert "(item 1)" in said.err
