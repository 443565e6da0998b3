"""Made-up tables whose columns or rows mean more than their types say."""

import numpy as np


def customers(seed=0, number=200, visits=6, first=0):
    """Each has an age and an income by which a network can know it, and a taste of its own."""
    random, own = np.random.default_rng(seed), np.repeat(np.arange(number), visits)
    age, income, taste = np.random.default_rng(first).normal(size=(3, number))[:, own]
    basket = random.normal(size=len(own))
    y = 0.5 * age + basket + taste + 0.1 * random.normal(size=len(own))
    return {"c7": 1.0 + first + own, "age": age, "income": income, "basket": basket, "y": y}


def days(seed=0, number=210, slope=0.0, walk=0.0, each=1):
    random, day = np.random.default_rng(seed), np.repeat(np.arange(number), each)
    x, noise = random.normal(size=(2, len(day)))
    y = 100 + slope * day + walk * random.normal(size=number).cumsum()[day] + 5 * x + 15 * noise
    return {"date": np.datetime64("2024-01-01") + day, "x": x, "y": y}


def bearings(seed=0, rows=300, turn=360.0, low=0.0):
    random = np.random.default_rng(seed)
    east, north = random.normal(size=(2, rows))
    turns = np.arctan2(east, north) / (2 * np.pi) + 0.01 * random.normal(size=rows)
    return {"east": east, "north": north, "y": (turns * turn - low) % turn + low}


def with_gaps(seed=0, rows=200):
    """The target q is known in a third of the rows, and the kind c never has it."""
    random = np.random.default_rng(seed)
    (a, b), kind = random.uniform(-1, 1, (2, rows)), random.choice(["a", "b", "c", "d"], rows)
    p, q = np.sin(3 * a) + b + (kind == "c"), a * b + (kind == "d")
    noise = 0.02 * random.normal(size=(2, rows))
    q = np.where((a > 0) & (kind != "c"), q + noise[1], np.nan)
    return {"a": a, "b": b, "kind": kind.tolist(), "p": p + noise[0], "q": q}


def twins(seed=0, rows=400):
    """The inputs a and b all but repeat each other."""
    shared, a, b, c, noise = np.random.default_rng(seed).normal(size=(5, rows))
    a, b = shared + 0.1 * a, shared + 0.1 * b
    return {"a": a, "b": b, "c": c, "y": 4 * a - b + c + 0.2 * noise}


def part(table, rows):
    return {name: np.asarray(column)[rows] for name, column in table.items()}


def rmse(model, table, target="y"):
    values = model.predict(table).values[:, model.targets.index(target)]
    return np.sqrt(np.mean((values - table[target]) ** 2))


def is_covered(model, table):
    answer = model.predict(table, interval=0.9)
    return (answer.lower[:, 0] <= table["y"]) & (table["y"] <= answer.upper[:, 0])


def codes(result):
    return [notice.code for notice in result.warnings]
