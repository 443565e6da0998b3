"""CatBoost at its defaults behind bare FastAPI routes, with Polars for files: TABLE PORT.

TABLE is JSON, with the `path` of the training rows as CSV, the `target`, the names of the
`categorical` inputs, and whether the model `classifies`. The first fit is made before it serves.
"""

import json
import sys
from io import BytesIO
from pathlib import Path

import orjson
import polars as pl
import uvicorn
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from fastapi import FastAPI, Request, Response

table = json.loads(Path(sys.argv[1]).read_text())
target, categorical = table["target"], table["categorical"]
kind = CatBoostClassifier if table["classifies"] else CatBoostRegressor
model = kind(verbose=False, allow_writing_files=False)
values_of = model.predict_proba if table["classifies"] else model.predict
app = FastAPI()


def read(source) -> pl.DataFrame:
    """CatBoost takes no missing labels."""
    rows = pl.read_csv(source, schema_overrides=dict.fromkeys(categorical, pl.String))
    return rows.with_columns(pl.col(categorical).fill_null(""))


def pool_of(rows: pl.DataFrame, labels=None) -> Pool:
    return Pool(rows.drop(target, strict=False), labels, cat_features=categorical)


@app.post("/upload")
async def upload(request: Request) -> None:
    pl.read_csv(await request.body(), infer_schema_length=None).write_parquet(BytesIO())


@app.post("/fit")
def fit() -> None:
    rows = read(table["path"])
    model.fit(pool_of(rows, rows[target].to_numpy()))


@app.post("/predict")
async def predict(request: Request) -> Response:
    rows = orjson.loads(await request.body())["instances"]
    answer = {"predictions": values_of(rows, thread_count=1)}
    content = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")


@app.post("/score")
async def score(request: Request, xlsx: bool = False) -> Response:
    rows, file = read(await request.body()), BytesIO()
    values = pl.DataFrame(values_of(pool_of(rows)))
    if xlsx:
        rows.hstack(values).write_excel(file)
    else:
        values.write_csv(file)
    return Response(file.getvalue())


@app.post("/explain")
async def explain(request: Request) -> Response:
    values = model.get_feature_importance(pool_of(read(await request.body())), type="ShapValues")
    return Response(pl.DataFrame(values.reshape(len(values), -1)).write_csv())


fit()
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
