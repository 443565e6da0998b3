"""Turns the examples of the OpenAPI document into requests, as a reader of /docs would."""

import json


class Examples:
    def __init__(self, client):
        self.client = client
        self.document = client.get("/openapi.json").json()
        paths = self.document["paths"]
        self.routes = {f"{m.upper()} {p}": one for p in paths for m, one in paths[p].items()}
        self.ids = {}

    def begin(self):
        """Follow the guide at the top of /docs."""
        self.ids["DATASET_ID"] = self.send("POST /v1/datasets")[0].json()["id"]
        another = self.client.post("/v1/datasets", json={"x1": [0.5], "x2": [0.5], "y": [0]})
        self.ids["ID_OF_ANOTHER"] = another.json()["id"]
        for _ in range(4):  # One example deletes the second version, which no alias may need.
            self.send("POST /v1/models/import")
        sales = self.client.post("/v1/datasets", json={"week": [*range(30)], "y": [1, 3, 2] * 10})
        forecast = {"target": "y", "name": "sales", "forecast": {"time": "week", "horizon": 3}}
        job = self.client.post("/v1/jobs", json={"dataset_id": sales.json()["id"], **forecast})
        self.client.get(job.headers["location"], params={"wait": 60})
        self.ids["JOB_ID"] = self.send("POST /v1/jobs")[0].json()["id"]

    def send(self, route, **ids):
        """Send each example of a route. Each must be accepted, and a job must succeed."""
        method, path = route.split()
        given = {"path": {}, "query": {}}
        for parameter in self.routes[route].get("parameters", ()):
            if parameter.get("required"):
                examples = self._examples_of(parameter)
                assert examples, f"{route} has no example of {parameter['name']}"
                given[parameter["in"]][parameter["name"]] = examples[0]
        url = self._with_ids(path.format(**given["path"]), ids)
        answers = []
        for headers, body in self._bodies(route):
            request = {"params": given["query"], "headers": headers}
            answer = self.client.request(method, url, content=self._with_ids(body, ids), **request)
            assert answer.is_success, f"{route}: {answer.text}"
            if answer.status_code == 202:
                job = self.client.get(answer.headers["location"], params={"wait": 60}).json()
                assert job["status"] == "succeeded", job
            answers.append(answer)
        return answers

    def _bodies(self, route):
        if "requestBody" not in self.routes[route]:
            return [({}, "")]
        kinds = self.routes[route]["requestBody"]["content"]
        assert self._examples_of(next(iter(kinds.values()))), f"{route} opens with no example"
        return [
            ({"Content-Type": kind}, json.dumps(one) if kind == "application/json" else one)
            for kind, content in kinds.items()
            for one in self._examples_of(content)
        ]

    def _examples_of(self, node):
        """From the first of the three places where Swagger UI looks."""
        if "examples" in node:
            return [one["value"] for one in node["examples"].values()]
        if "example" in node:
            return [node["example"]]
        schema = node["schema"]
        if "$ref" in schema and "examples" not in schema:
            schema = self.document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return schema.get("examples", [])

    def _with_ids(self, text, ids):
        for placeholder, real in (self.ids | ids).items():
            text = text.replace(placeholder, real)
        return text
