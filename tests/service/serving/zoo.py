"""Model documents of every kind, with random weights, and rows to try them on."""

import uuid

import numpy as np

from netfit_engine.families.rbf.kernels import KERNELS

DAY = 86_400.0
# Each would end a string, a comment or a line, or be run, if generated code did not escape it.
AWKWARD = [
    'a"b',
    "c'''d\\",
    "e\nf",
    "*/ g /*",
    "??/",
    "größe 温度 🙂",
    "{{ 7*7 }}%s",
    "=1+1",
    "\x7f1",
]

NUMBERS = [
    {"name": "a", "center": 10, "scale": 2, "min": 4, "max": 16},
    {
        "name": "b",
        "center": -1,
        "scale": 0.5,
        "fill": -2,
        "min": -3,
        "max": 1,
        "flag_missing": True,
    },
]
MIXED = [
    *NUMBERS,
    {"name": "kind", "type": "categorical", "categories": ["NA", "blue", "red"], "fill": "red"},
    {"name": "code", "type": "categorical", "categories": [1, 2.5, True], "flag_missing": True},
    {
        "name": "when",
        "type": "datetime",
        "center": 1.6e9,
        "scale": 3e7,
        "min": 1.5e9,
        "max": 1.7e9,
        "periods": [DAY, 7 * DAY],
        "flag_missing": True,
    },
]
AWKWARD_FEATURES = [
    *({"name": name} for name in [*AWKWARD, "predict", "predict_", "t0"]),
    {"name": 'label"\n', "type": "categorical", "categories": AWKWARD},
]


def width_of(features):
    return sum(
        (len(f["categories"]) if "categories" in f else 1 + 2 * len(f.get("periods", [])))
        + f.get("flag_missing", False)
        for f in features
    )


def mlp(hidden=(4,), activation="tanh", last="linear"):
    def build(random, inputs, outputs):
        sizes = [inputs, *hidden, outputs]
        layers = [
            {
                "weights": (random.normal(size=(units, before)) / before**0.5).tolist(),
                "biases": random.normal(scale=0.3, size=units).tolist(),
                "activation": activation,
            }
            for before, units in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
        ]
        layers[-1]["activation"] = last
        return {"type": "mlp", "layers": layers}

    return build


def rbf(kernel="gaussian", degree=1, centers=7):
    def build(random, inputs, outputs):
        return {
            "type": "rbf",
            "kernel": kernel,
            "centers": random.normal(size=(centers, inputs)).tolist(),
            "widths": random.uniform(2, 4, inputs).tolist(),
            "weights": random.normal(size=(outputs, centers)).tolist(),
            "biases": random.normal(size=outputs).tolist() if degree >= 0 else None,
            "slopes": random.normal(size=(outputs, inputs)).tolist() if degree == 1 else None,
        }

    return build


def document(*networks, features=NUMBERS, targets=("y",), classes=None, errors=40, seed=0, **more):
    random = np.random.default_rng(seed)
    members = []
    for index, build in enumerate(networks or [mlp()]):
        network = build(random, width_of(features), len(classes or targets))
        member = {"weight": index + 1, "network": network}
        if classes and network.get("layers", [{}])[-1].get("activation") != "softmax":
            # Codes of two outputs, whatever the number of classes.
            member["network"] = build(random, width_of(features), 2)
            member["decoder"] = {"codes": random.normal(size=(len(classes), 2)).tolist()}
            member["decoder"]["sharpness"] = 1.5
        members.append(member)
    content = {"format_version": 1, "features": features, "members": members, **more}
    if classes:
        return content | {"targets": [{"name": targets[0]}], "classes": classes}
    held_out = random.exponential(size=(len(targets), errors)).tolist() if errors else None
    lines = [{"name": name, "center": 100 + k, "scale": 3 + k} for k, name in enumerate(targets)]
    return content | {"targets": lines, "held_out_errors": held_out}


SOFTMAX = mlp(last="softmax")
ZOO = {
    "plain": document(),
    "linear": document(mlp(hidden=()), errors=0),
    "list_of_one": document(as_list=True),
    "deep_mixed": document(mlp((5, 3), "relu"), features=MIXED, targets=("y", "z")),
    "bounded": document(mlp((3,), "logistic", "tanh_half"), mlp((3,), "step", "logistic")),
    "softmax": document(SOFTMAX, features=MIXED, classes=["ant", "bee", "cat"]),
    "booleans": document(mlp(last="logistic"), classes=[False, True]),
    "integers": document(SOFTMAX, rbf(), mlp(last="tanh_half"), classes=[-1, 3, 7, 2**40]),
    "fractions": document(rbf("matern52", 0), features=MIXED, classes=[0.5, 2]),
    "every_kernel": document(
        *(rbf(kernel, index % 3 - 1) for index, kernel in enumerate(KERNELS)),
        mlp(),
        features=MIXED,
        targets=("y", "z"),
    ),
    "awkward": document(SOFTMAX, features=AWKWARD_FEATURES, targets=("*/\n",), classes=AWKWARD),
}


def blend():
    """As large as a search's blend gets: two dozen members, one with a centre on each row."""
    perceptrons = [mlp((30, 10)[: 1 + index % 2]) for index in range(22)]
    return document(*perceptrons, rbf("matern52", centers=14_000), rbf(), features=MIXED)


def instances_for(content, rows=30, *, clean=False, seed=1):
    """Unless `clean`, some cells are missing, and some labels unseen."""
    random = np.random.default_rng(seed)

    def cell(feature):
        if not clean and random.random() < 0.15:
            return None
        if "categories" in feature:
            labels = feature["categories"] + ([] if clean else ["unseen", "n/a"])
            return labels[random.integers(len(labels))]
        value = random.uniform(feature.get("min", -1), feature.get("max", 1))
        is_date = feature.get("type") == "datetime"
        return f"{np.datetime64(int(value), 's')}Z" if is_date else value

    return [{f["name"]: cell(f) for f in content["features"]} for _ in range(rows)]


def new_name():
    return f"m-{uuid.uuid4().hex[:12]}"


def store(client, content, name=None):
    """Import a document, and return the model's name."""
    answer = client.post("/v1/models/import", params={"name": name or new_name()}, json=content)
    assert answer.status_code == 201, answer.text
    return answer.json()["name"]


def predict(client, ref, instances, **options):
    answer = client.post(f"/v1/models/{ref}/predict", json={"instances": instances, **options})
    assert answer.status_code == 200, answer.text
    return answer.json()


def problem(answer, status, code):
    assert (answer.status_code, answer.json().get("code")) == (status, code), answer.text
    return answer.json()
