"""Standard test functions of computer experiments, and designs on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from netfit_engine.common.arrays import Floats


@dataclass(frozen=True)
class Function:
    """`formula` takes one array (N,) for each of the `ranges`."""

    formula: Callable[..., Floats]
    ranges: Sequence[tuple[float, float]]

    def runs(self, count: int, seed: int) -> tuple[Floats, Floats]:
        """A Latin hypercube (N, D), and the values (N,) on it."""
        unit = qmc.LatinHypercube(len(self.ranges), rng=seed).random(count)
        x = qmc.scale(unit, *np.array(self.ranges).T)
        return x, self.formula(*x.T)


def _branin(*x: Floats) -> Floats:
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return np.asarray(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10)


def _camel(*x: Floats) -> Floats:
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def _ishigami(*x: Floats) -> Floats:
    return np.asarray(np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2)


def _welded_beam(*x: Floats) -> Floats:
    """The shear stress in the weld."""
    thickness, height, length = x
    radius = np.sqrt((length**2 + (height + thickness) ** 2) / 4)
    direct = 6000 / (np.sqrt(2) * height * length)
    inertia = np.sqrt(2) * height * length * (length**2 / 12 + (height + thickness) ** 2 / 4)
    torsion = 6000 * (14 + length / 2) * radius / inertia
    return np.asarray(np.sqrt(direct**2 + torsion**2 + length * direct * torsion / radius))


def _friedman(*x: Floats) -> Floats:
    curved: Floats = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2
    return curved + 10 * x[3] + 5 * x[4]


def _hartmann(*x: Floats) -> Floats:
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    wells = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    offsets = np.column_stack(x)[:, None] - np.array(wells) / 1e4
    return np.asarray(-np.exp(-(steepness * offsets**2).sum(axis=2)) @ [1, 1.2, 3, 3.2])


def _otl_circuit(*x: Floats) -> Floats:
    rb1, rb2, rf, rc1, rc2, gain = x
    base, load = 12 * rb2 / (rb1 + rb2), gain * (rc2 + 9)
    return ((base + 0.74) * load + 11.35 * rf + 0.74 * rf * load / rc1) / (load + rf)


def _piston(*x: Floats) -> Floats:
    mass, area, volume, spring, pressure, ambient, gas = x
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * ambient / gas
    moved = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return np.asarray(2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / moved**2)))


def _borehole(*x: Floats) -> Floats:
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = x
    log = np.log(reach / radius)
    resistance = log * (1 + upper / lower) + 2 * length * upper / (radius**2 * conductivity)
    return np.asarray(2 * np.pi * upper * (upper_head - lower_head) / resistance)


def _robot_arm(*x: Floats) -> Floats:
    angles, lengths = np.cumsum(x[:4], axis=0), np.array(x[4:])
    return np.asarray(np.abs((lengths * np.exp(1j * angles)).sum(axis=0)))


def _wing_weight(*x: Floats) -> Floats:
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = x
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loads = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return np.asarray(0.036 * area**0.758 * shape * loads + area * paint)


def _welch(*x: Floats) -> Floats:
    slopes = [0, 0.05, 0.08, 0, 1, -0.03, 0.03, 0, -0.09, -0.01, -0.07, 0, 0, -0.04, 0.06, 0]
    linear = np.array([*slopes, -0.01, -0.03, -5, 0]) @ np.array(x)
    curved = 5 * x[11] / (1 + x[0]) + 5 * (x[3] - x[19]) ** 2 + 40 * x[18] ** 3 + x[12] ** 2 / 4
    return np.asarray(linear + curved)


# fmt: off
FUNCTIONS = {
    "Branin": Function(_branin, [(-5, 10), (0, 15)]),
    "Six-hump camel": Function(_camel, [(-2, 2), (-1, 1)]),
    "Ishigami": Function(_ishigami, [(-np.pi, np.pi)] * 3),
    "Welded beam": Function(_welded_beam, [(5, 10), (0.125, 1), (5, 10)]),
    "Friedman": Function(_friedman, [(0, 1)] * 5),
    "Hartmann 6": Function(_hartmann, [(0, 1)] * 6),
    "OTL circuit": Function(
        _otl_circuit, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)]
    ),
    "Piston": Function(_piston, [
        (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4), (290, 296), (340, 360),
    ]),
    "Borehole": Function(_borehole, [
        (0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820),
        (1120, 1680), (9855, 12045),
    ]),
    "Robot arm": Function(_robot_arm, [(0, 2 * np.pi)] * 4 + [(0, 1)] * 4),
    "Wing weight": Function(_wing_weight, [
        (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6),
        (1700, 2500), (0.025, 0.08),
    ]),
    "Welch": Function(_welch, [(-0.5, 0.5)] * 20),
}
# fmt: on
