"""Train CatBoost at its defaults, and serve it from a bare FastAPI route: TABLE PORT.

TABLE is JSON, with the rows `x`, their targets `y`, and the positions of the `categorical` inputs.
"""

import json
import sys
from pathlib import Path

import orjson
import uvicorn
from catboost import CatBoostClassifier, CatBoostRegressor
from fastapi import FastAPI, Request, Response

table = json.loads(Path(sys.argv[1]).read_text())
kind = CatBoostClassifier if table["classifies"] else CatBoostRegressor
model = kind(thread_count=1, verbose=False, allow_writing_files=False)
model.fit(table["x"], table["y"], cat_features=table["categorical"])
values_of = model.predict_proba if table["classifies"] else model.predict
app = FastAPI()


@app.post("/predict")
async def predict(request: Request) -> Response:
    rows = orjson.loads(await request.body())["instances"]
    answer = {"predictions": values_of(rows, thread_count=1)}
    content = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
