"""Requests that arrive together share a pass, and each is answered as it would be alone."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from netfit_engine import Model, Spec, Stopping, Wide, train
from netfit_service.errors import ProblemError
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.lanes import Lanes
from netfit_service.routing.limits import Limits
from netfit_service.serving.dispatch import Dispatcher
from netfit_service.serving.v1.request import NO_QUERY, PredictReader
from netfit_service.serving.v2.request import read_request
from netfit_service.settings import Settings
from tests.service.serving.zoo import ZOO, instances_for, predict, store

LIMITS = Limits(Settings())


def loaded(content, model_id="mdl_1"):
    return LoadedModel(model_id, "m", 1, Model.from_document(content))


def v1(model, instances, **options):
    content = json.dumps({"instances": instances, **options}).encode()
    return PredictReader(model, NO_QUERY, LIMITS, None).read, content


def v2(model, row):
    tensor = {"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": row}
    return partial(read_request, model, None, LIMITS), json.dumps({"inputs": [tensor]}).encode()


def together(requests):
    """Each one's answer and what it adds to drift, or its refusal."""

    async def ask(dispatcher, request):
        try:
            reply = await dispatcher.answer(*request)
        except ProblemError as error:
            return error.problem().model_dump()
        asked = reply.asked
        counted = asked and [asked.rows, asked.unfamiliar, np.nan_to_num(asked.cells).tolist()]
        return json.loads(reply.content) | {"counted": counted}

    async def ask_all():
        dispatcher = Dispatcher(Lanes(1), cores=1)
        return await asyncio.gather(*(ask(dispatcher, one) for one in requests))

    return asyncio.run(ask_all())


def rounded(answer):
    return json.loads(json.dumps(answer), parse_float=lambda text: pytest.approx(float(text), 1e-9))


def assert_as_alone(requests):
    answers = together(requests)
    assert answers == rounded([together([one])[0] for one in requests])
    return answers


@pytest.fixture
def passes(monkeypatch):
    """How many requests each pass was for."""
    sizes, predict_each = [], Model.predict_each

    def counting(model, groups, *rest):
        sizes.append(len(groups))
        return predict_each(model, groups, *rest)

    monkeypatch.setattr(Model, "predict_each", counting)
    return sizes


@pytest.mark.parametrize("name", ZOO)
def test_each_request_gets_its_own_rows_and_warnings(name, passes):
    model, rows = loaded(ZOO[name]), instances_for(ZOO[name], 24)
    rows[4][model.feature_names[0]], rows[9][model.feature_names[1]] = 1e4, 1.7e308
    options = {"gradients": True} | ({"interval": 0.8} if ZOO[name].get("held_out_errors") else {})
    groups = [rows[:1], rows[1:5], [], rows[5:9], rows[9:10], rows[10:]]
    answers = assert_as_alone([v1(model, group, **options) for group in groups])
    assert passes[0] == len(groups)
    assert [len(answer["predictions"]) for answer in answers] == list(map(len, groups))


def test_a_trained_classifier_shares_its_sets_novelty_and_counts_for_drift(passes):
    a, noise = np.random.default_rng(0).normal(size=(2, 300))
    table = {"a": a, "b": a + noise / 10, "y": np.where(a + noise > 0, "yes", "no")}
    spec = Spec(target="y", model=Wide(hidden=(8,)), stopping=Stopping(max_iterations=3))
    model = LoadedModel("mdl_1", "m", 1, train(table, spec).model)
    passes.clear()
    rows = [[0.1, 0.1], [1.5, -1.5], [None, 0], [-1, -1]]
    answers = assert_as_alone([v1(model, [row], interval=0.8, novelty=True) for row in rows])
    assert passes[0] == len(rows)
    codes = [[warning["code"] for warning in answer["warnings"]] for answer in answers]
    assert codes == [[], ["unfamiliar"], ["imputed"], []]
    assert [answer["counted"][:2] for answer in answers] == [[1, 0], [1, 1], [1, 0], [1, 0]]


def test_only_requests_for_the_same_model_and_outputs_share(passes):
    first, second = loaded(ZOO["plain"]), loaded(ZOO["list_of_one"], "mdl_2")
    requests = [
        v1(first, [[10, 0]]),
        v1(second, [[11, 0]]),
        v1(first, [[12, 0]], interval=0.5),
        v2(first, [13, 0]),
        v1(first, [[14, 0]], explain=True),
        v1(first, [[15, 0]], explain=True),
        v1(first, [[16, 0]], strict=True, keep="a"),
    ]
    assert_as_alone(requests)
    assert sorted(passes[:4]) == [1, 1, 2, 3]


def test_true_and_1_are_different_classes():
    model = loaded(ZOO["booleans"] | {"classes": [1, 2]})
    answers = assert_as_alone([v1(model, [[9, 0]], threshold=0, positive=p) for p in (1, True)])
    assert (answers[0]["predictions"], answers[1]["code"]) == ([1], "invalid_threshold")


def test_a_refusal_reaches_only_the_request_that_caused_it():
    model = loaded(ZOO["plain"])
    answers = assert_as_alone(
        [
            v1(model, [[10, 0], [None, 0]], strict=True),
            v1(model, [[10, "x"]]),
            v1(model, [[10, 0]], strict=True),
            *[v1(model, [[10, 0]], novelty=True)] * 2,
        ]
    )
    codes = [answer.get("code") for answer in answers]
    assert codes == ["doubtful_input", "invalid_value", None, *["novelty_unavailable"] * 2]


def test_a_request_that_is_given_up_leaves_no_other_waiting():
    model = loaded(ZOO["plain"])

    async def ask():
        dispatcher = Dispatcher(Lanes(1), cores=1)
        tasks = [asyncio.create_task(dispatcher.answer(*v1(model, [[a, 0]]))) for a in (9, 10)]
        asyncio.get_running_loop().call_soon(tasks[0].cancel)
        return json.loads((await tasks[1]).content) | {"counted": None}

    assert [asyncio.run(ask())] == rounded(together([v1(model, [[10, 0]])]))


def test_clients_side_by_side_get_their_own_answers(api):
    name, rows = store(api, ZOO["deep_mixed"]), instances_for(ZOO["deep_mixed"], 60)
    alone = [predict(api, name, [row]) for row in rows]
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(lambda row: predict(api, name, [row]), rows)) == rounded(alone)
