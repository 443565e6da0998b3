"""Groups of nearby points, with distances measured in widths."""

from collections.abc import Callable

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, are_among
from netfit_engine.common.errors import TrainingError
from netfit_engine.families.rbf.kernels import Distances, kernel_blocks
from netfit_engine.families.rbf.points import Points, group_sums

# Centres only have to cover the data, so a few rounds on a sample do as well as many on all points.
POINTS_PER_CENTER = 10
FEWEST_SAMPLED = 10_000
MOST_PAIRS = 5 * 10**8
MOST_ROUNDS = 50


def k_means(
    points: Points,
    widths: Floats,
    count: int,
    random: np.random.Generator,
    interrupted: Callable[[], bool] = lambda: False,
) -> Floats:
    """Return centres by Lloyd's algorithm from k-means++. An empty cluster keeps its centre."""
    if count >= len(points):
        return points.x
    points = points.sample(max(FEWEST_SAMPLED, POINTS_PER_CENTER * count), random)
    x, weights = np.ascontiguousarray(points.x), points.weights
    centers = x[_spread_out((x - x.mean(axis=0)) / widths, weights, count, random)]
    nearest = np.full(len(x), -1)
    for _ in range(np.clip(MOST_PAIRS // (len(x) * count), 1, MOST_ROUNDS)):
        before, nearest = nearest, _nearest(x, centers, widths)
        centers = _means(x, weights, centers, nearest)
        if (nearest == before).all() or interrupted():
            break
    return centers


def shared_centers(points: Points, centers: Floats, widths: Floats, least: int) -> Floats:
    """Return means of at least `least` points each, none of which is itself a point.

    The points of smaller clusters join the nearest cluster that remains.
    """
    x = np.ascontiguousarray(points.x)
    sizes = np.bincount(_nearest(x, centers, widths), minlength=len(centers))
    centers = centers[sizes >= least] if sizes.max() >= least else centers[:1]
    centers = _means(x, np.ones(len(x)), centers, _nearest(x, centers, widths))
    # On a grid, the mean of some points may coincide with a point.
    centers = centers[~are_among(centers, x)]
    if len(x) < least or not len(centers):
        message = f"The {len(x):,} distinct rows leave no centre that is not one of them."
        raise TrainingError("too_few_rows", f"{message} Use the model mlp or linear.")
    return centers


def _nearest(x: Floats, centers: Floats, widths: Floats) -> Integers:
    distances, blocks = Distances(centers, widths), kernel_blocks(len(x), len(centers))
    return np.concatenate([distances.squares(x[at], smooth=True).argmin(axis=1) for at in blocks])


def _means(x: Floats, weights: Floats, centers: Floats, nearest: Integers) -> Floats:
    totals = group_sums(nearest, weights, len(centers))
    moves = [group_sums(nearest, weights * d, len(centers)) for d in (x - centers[nearest]).T]
    return centers + np.column_stack(moves) / np.where(totals > 0, totals, 1)[:, None]


def neighbourhoods(
    x: Floats, widths: Floats, size: int, most: int, random: np.random.Generator
) -> list[Integers]:
    """Return up to `most` compact groups of at most `size` points each.

    The points are split recursively across their longest axis.
    """

    def cut(members: Integers, groups: int, wanted: Integers) -> list[Integers]:
        if groups == 1 or not len(wanted):
            return [members] * len(wanted)
        spread = (x[members] - x[members].mean(axis=0)) / widths
        order = members[np.argsort(spread @ _longest_axis(spread), kind="stable")]
        half = groups // 2
        middle = len(members) * half // groups
        return [
            *cut(order[:middle], half, wanted[wanted < half]),
            *cut(order[middle:], groups - half, wanted[wanted >= half] - half),
        ]

    groups = -(-len(x) // size)
    # Pick groups evenly spaced in the order of the splits, so that they cover all the data.
    wanted = (np.arange(min(most, groups)) + random.random()) * max(1, groups / most)
    return cut(np.arange(len(x)), groups, wanted.astype(np.intp))


def _longest_axis(spread: Floats) -> Floats:
    """Approximate the first principal axis by power iteration from the farthest point."""
    axis: Floats = spread[np.einsum("nd,nd->n", spread, spread).argmax()]
    for _ in range(8):
        axis = (spread @ (axis / (np.abs(axis).max() or 1.0))) @ spread
    return axis


def _spread_out(x: Floats, weights: Floats, count: int, random: np.random.Generator) -> list[int]:
    """Return the indices of k-means++ seeds.

    Each point is drawn in proportion to its weight times its squared distance from the earlier
    seeds.
    """
    norms, columns = np.einsum("nd,nd->n", x, x), np.ascontiguousarray(x.T)
    squares = np.full(len(x), 4 * norms.max() or 1.0)
    least, chosen = 1e-15 * squares[0], []
    for draw in random.random(count):
        odds = np.cumsum(squares * weights)
        index = int(np.searchsorted(odds, draw * odds[-1], side="right"))
        chosen.append(index)
        fresh = np.maximum(norms + norms[index] - 2 * (x[index] @ columns), least)
        np.minimum(squares, fresh, out=squares)
        squares[index] = 0
    return chosen
