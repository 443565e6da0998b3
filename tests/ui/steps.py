"""What several tests do to the page and to the server behind it."""

import re

from playwright.sync_api import expect


class Console:
    """The browser's errors and warnings, breaches of the Content-Security-Policy among them."""

    def __init__(self, page):
        self._page = page
        self._messages = []
        self._expected = []
        self._listeners = {
            "console": lambda message: self._messages.append(message.text),
            "pageerror": lambda error: self._messages.append(error.stack),
        }

    def __enter__(self):
        for event, listener in self._listeners.items():
            self._page.on(event, listener)
        return self

    def __exit__(self, *_):
        for event, listener in self._listeners.items():
            self._page.remove_listener(event, listener)

    def allow(self, *causes):
        """Chromium logs each request that fails, even when the page deals with it."""
        self._expected += [f"^Failed to load resource: .*{cause}" for cause in causes]

    @property
    def errors(self):
        return [m for m in self._messages if not any(re.search(e, m) for e in self._expected)]


def upload(server, text, **options):
    answer = server.client.post("/v1/datasets", content=text, params=options)
    return answer.raise_for_status().json()


def submit(server, dataset, **body):
    answer = server.client.post("/v1/jobs", json={"dataset_id": dataset["id"], **body})
    return answer.raise_for_status().json()


def train(server, dataset, **body):
    quick = {"model": {"hidden": [3]}, "stopping": {"max_iterations": 20}}
    job = submit(server, dataset, **quick | body)
    job = server.client.get(f"/v1/jobs/{job['id']}?wait=60").json()
    assert job["status"] == "succeeded", job
    return job


def shown_job(page, server):
    page.wait_for_url(re.compile("#/jobs/job_"))
    return server.client.get(f"/v1/jobs/{page.url.rpartition('/')[2]}").json()


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def option(within, label):
    controls = getattr(within, "page", within).locator("input, select")
    return within.get_by_label(label, exact=True).and_(controls)


def drop(page, name, text, zone="Drop a file here"):
    transfer = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    page.get_by_text(zone).dispatch_event("drop", {"dataTransfer": transfer})


def open_section(page, title):
    page.locator("summary").get_by_role("heading", name=title, exact=True).click()
    expect(page.locator("details.section[open] > .stack:empty")).to_have_count(0)
    wait_until_loaded(page)


def open_model(page, job, *sections):
    page.goto(f"/#/models/{job['result']['model_id']}")
    expect(page).to_have_title(f"{job['name']}@{job['result']['version']} · netfit")
    wait_until_loaded(page)
    for title in sections:
        open_section(page, title)


def plotted(plot):
    """The columns of numbers that a plot has drawn."""
    expect(plot.locator("canvas")).to_be_visible()
    return plot.evaluate("plot => plot.data")


def wait_until_loaded(page):
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    expect(page.locator(".loading, [aria-busy]")).to_have_count(0)
