"""The main path in Firefox. Playwright drives only its own build, so this speaks WebDriver."""

import shutil
import subprocess

import httpx
import pytest

from tests.service.processes import eventually, free_port
from tests.ui.tables import awkward_csv


class Firefox:
    def __init__(self, client):
        self._client = client
        options = {"moz:firefoxOptions": {"args": ["-headless"]}, "timeouts": {"implicit": 90_000}}
        self._session = "/session"
        self._session += "/" + self.send("", capabilities={"alwaysMatch": options})["sessionId"]

    def send(self, command, **body):
        return (
            self._client.post(self._session + command, json=body).raise_for_status().json()["value"]
        )

    def find(self, xpath):
        """Wait for the element, and return the path of its commands."""
        [element] = self.send("/element", using="xpath", value=xpath).values()
        return f"/element/{element}"

    def click(self, text):
        self.send(self.find(f"//main//*[text()='{text}']") + "/click")

    def close(self):
        self._client.delete(self._session)


@pytest.fixture
def firefox():
    if not (shutil.which("geckodriver") and shutil.which("firefox")):
        pytest.skip("Firefox and geckodriver are not both installed")
    port = free_port()
    with (
        subprocess.Popen(["geckodriver", "--host", "127.0.0.1", "--port", str(port)]) as driver,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        try:
            browser = eventually(lambda: _started(client))
            yield browser
            browser.close()
        finally:
            driver.terminate()


def _started(client):
    try:
        return Firefox(client)
    except httpx.ConnectError:
        return None


def test_from_a_file_to_a_prediction(firefox, server, tmp_path):
    (file := tmp_path / "in-firefox.csv").write_text(awkward_csv())
    firefox.send("/url", url=server.url)
    firefox.send(firefox.find("//input[@type='file']") + "/value", text=str(file))
    for text in "Train", "Open the model", "Predict", "Inputs":
        firefox.click(text)
    firefox.find("//*[@aria-label='Prediction']//*[contains(text(), '90% interval')]")
    firefox.find("//*[@aria-label='Response to day']//canvas")
    script = "return [...document.querySelectorAll('[role=alert]')].map((one) => one.textContent)"
    assert firefox.send("/execute/sync", script=script, args=[]) == []
