"""Each runs an export as its user would, and gives the numbers (N, K or C) and any labels."""

import json
import shutil
import subprocess
import sys
from datetime import datetime

import numpy as np
import onnx
import onnxruntime
import pytest

from netfit_engine.table.columns import label_text

PYTHON_DRIVER = """
import json, sys
import numpy as np
before = {name.partition(".")[0] for name in sys.modules}
import exported
added = {name.partition(".")[0] for name in sys.modules} - before - set(sys.stdlib_module_names)
assert added == {"exported"}, added
rows = json.load(sys.stdin)
numbers = (exported.predict_proba if exported.CLASSES else exported.predict)(rows)
labels = exported.predict(rows).tolist() if exported.CLASSES else None
json.dump([numbers.reshape(len(rows), -1).tolist(), labels], sys.stdout)
"""

# Reads cells that each end in a NUL, and writes a line of numbers for each row.
C_DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "exported.c"

int main(void) {
    static const int is_label[] = {IS_LABEL};
    double x[UPPER_CELLS], y[UPPER_OUTPUTS];
    static char cell[1 << 16];
    for (;;) {
        for (int f = 0; f < UPPER_FEATURES; f++) {
            int c, n = 0;
            while ((c = getchar()) > 0) cell[n++] = (char)c;
            if (c < 0) return 0;
            cell[n] = 0;
            x[f] = is_label[f] ? lower_category(f, cell) : strtod(cell, NULL);
            READ_TEXT
        }
        lower_predict(x, y);
        for (int k = 0; k < UPPER_OUTPUTS; k++) printf("%.17g ", y[k]);
#if IS_CLASSIFIER
        for (const char *c = lower_class_names[lower_classify(x)]; *c; c++)
            printf("%02x", (unsigned char)*c);
#endif
        puts("");
    }
}
"""


def run_python(source, described, instances, folder):
    (folder / "exported.py").write_bytes(source)
    command = [sys.executable, "-W", "error", "-c", PYTHON_DRIVER]
    return json.loads(_output(command, folder, json.dumps(instances).encode()))


def run_c(source, described, instances, folder, driver=C_DRIVER):
    features, prefix = described["features"], described["name"].replace("-", "_")
    is_label = ", ".join(str(int(f["type"] == "categorical")) for f in features)
    has_text = any(f["type"] == "text" for f in features)
    driver = driver.replace("READ_TEXT", "lower_text(f, cell, x);" * has_text)
    driver = driver.replace("UPPER", prefix.upper()).replace("lower", prefix)
    driver = driver.replace("IS_LABEL", is_label)
    driver = driver.replace("IS_CLASSIFIER", str(int(bool(described["classes"]))))
    cells = (f"{_cell(f, row[f['name']])}\0" for row in instances for f in features)
    output = compile_and_run(source, driver, folder, "".join(cells).encode())
    lines = [line.split(" ") for line in output.splitlines()]
    labels = [bytes.fromhex(line[-1]).decode() for line in lines] if described["classes"] else None
    return [list(map(float, line[:-1])) for line in lines], labels


def c_bounds(source, described, instances, probability, folder):
    """For each row, the lower and then the upper bounds; or 1 for each class of its set."""
    call = "lower_set(x, P, y)" if described["classes"] else "lower_interval(x, P, y, second)"
    steps = f"""double second[UPPER_OUTPUTS] = {{0}};
        if ({call.replace("P", str(probability))}) return 1;
        for (int k = 0; k < UPPER_OUTPUTS; k++) printf("%.17g ", y[k]);
        for (int k = 0; k < UPPER_OUTPUTS; k++) y[k] = second[k];"""
    driver = C_DRIVER.replace("lower_predict(x, y);", steps)
    numbers = np.array(run_c(source, described, instances, folder, driver)[0])
    return np.split(numbers, 2, axis=1)


def compile_and_run(source, driver, folder, given=b""):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    (folder / "exported.c").write_bytes(source)
    (folder / "driver.c").write_text(driver)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-O1"]
    _output(["gcc", *flags, "driver.c", "-o", "driver", "-lm"], folder)
    return _output([folder / "driver"], folder, given).decode()


def run_onnx(source, described, instances, folder):
    onnx.checker.check_model(source, full_check=True)
    session = onnxruntime.InferenceSession(source)
    columns = [
        np.array(
            [_cell(f, row[f["name"]]) for row in instances],
            dtype=object if f["type"] == "categorical" else np.float64,
        )
        for f in described["features"]
    ]
    if all(feature["type"] == "numeric" for feature in described["features"]):
        feed = {"input": np.column_stack(columns)}
    else:
        feed = dict(zip((one.name for one in session.get_inputs()), columns, strict=True))
    if not described["classes"]:
        return session.run(["predict"], feed)[0], None
    numbers, labels = session.run(["predict_proba", "predict"], feed)
    return numbers, labels[:, 0].tolist()


RUNNERS = {"python": run_python, "c": run_c, "onnx": run_onnx}


def _cell(feature, value):
    if feature["type"] in ("categorical", "text"):
        return "" if value is None else label_text(value)
    if value is None:
        return np.nan
    return datetime.fromisoformat(value).timestamp() if feature["type"] == "datetime" else value


def _output(command, folder, given=b""):
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
