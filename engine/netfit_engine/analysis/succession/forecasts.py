"""Whether a new forecast may take the place of an earlier one.

Two forecasts from different origins share no test. But both hold the recent past, and a new table
that contradicts it, or that ends sooner, is a sign of a broken export.
"""

import numpy as np

from netfit_engine.model.forecasting.forecaster import Forecaster

FEWEST_SHARED = 8
# Values are in other units if their mean size changes by this factor. They are other values if they
# differ by this share of their variation within their series.
OTHER_UNITS, OTHER_VALUES = 3.0, 0.7


def objection_to(new: Forecaster, holder: Forecaster) -> tuple[str, str] | None:
    """Return the reason to keep the holder and its cause in words, if there is one."""
    old, grid = holder.panel, holder.layout.grid
    times = grid.times(old.start + np.arange(old.origin + 1))
    steps = new.layout.grid.steps(times) - new.panel.start
    if steps[-1] > new.panel.origin:
        cause = f"The new table ends at {new.origin}, and the earlier one at {holder.origin}."
        return "not_comparable", cause
    places = {tuple(new.layout.names_of(key).items()): at for at, key in enumerate(new.panel.keys)}
    found = np.array(
        [places.get(tuple(holder.layout.names_of(key).items()), -1) for key in old.keys]
    )
    before = old.target[found >= 0, : old.origin + 1][:, steps >= 0]
    after = new.panel.target[found[found >= 0]][:, steps[steps >= 0]]
    if (is_shared := ~np.isnan(before - after)).sum() < FEWEST_SHARED:
        return None
    levels = np.nansum(before, axis=1) / np.isfinite(before).sum(axis=1).clip(min=1)
    variation = np.abs(before - levels[:, None])[is_shared].mean()
    before, after = before[is_shared], after[is_shared]
    factor = (np.abs(after).mean() + 1e-300) / (np.abs(before).mean() + 1e-300)
    if not 1 / OTHER_UNITS < factor < OTHER_UNITS:
        return "scale_changed", f"The same steps now have {factor:.3g} times their former values."
    if np.abs(after - before).mean() > OTHER_VALUES * variation:
        return "worse_on_old_rows", "The new table has other values for the same steps and series."
    return None
