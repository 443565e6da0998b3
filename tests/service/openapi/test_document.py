import pytest

from tests.service.jobs.support import endless, running, submit
from tests.service.openapi.fuzzing import fuzz


def test_every_route_has_a_summary_and_a_section(examples):
    sections = {tag["name"] for tag in examples.document["tags"]}
    for route, operation in examples.routes.items():
        assert " " in operation["summary"], route
        assert set(operation["tags"]) <= sections, route


def test_every_route_has_an_example_that_works(examples):
    examples.begin()
    # What is deleted goes last, and the dataset after its job.
    for route in sorted(examples.routes, key=lambda r: (r.startswith("DELETE"), "datasets" in r)):
        if route.endswith(("/stop", "/cancel")):
            job_id = submit(examples.client, examples.ids["DATASET_ID"], **endless())
            running(examples.client, job_id)
            examples.send(route, JOB_ID=job_id)
            examples.client.get(f"/v1/jobs/{job_id}", params={"wait": 60})
        elif route.endswith("/rollback"):
            for version in (1, 2):
                examples.client.put("/v1/models/xor/aliases/production", json={"version": version})
            examples.send(route)
        elif route.endswith("/log/dataset"):
            rows = [{"id": "a1", "x1": 0, "x2": 1}]
            examples.client.post("/v1/models/xor/predict?id_column=id", json={"instances": rows})
            examples.send("POST /v1/models/{name}/outcomes")
            examples.send(route)
        elif route == "DELETE /v1/models/{name}/log":
            examples.client.delete("/v1/models/xor/log?id=a1").raise_for_status()
        else:
            examples.send(route)


@pytest.mark.slow
def test_schemathesis_finds_no_crash_and_no_answer_outside_the_schema(examples):
    done = fuzz(examples, "--phases=fuzzing", "--max-examples=10", "--seed=0", "--no-shrink")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(examples.routes)}\n" in done.stdout


def test_refusals_are_documented_in_a_way_that_swagger_ui_knows(examples):
    for route, operation in examples.routes.items():
        if " /v" in route:
            assert {key for key in operation["responses"] if not key.isdigit()} == {"default"}
