from playwright.sync_api import expect

from tests.ui.steps import button, card, drop, open_model, option, shown_job, train, upload
from tests.ui.tables import KINDS, MARKUP


def test_designs_and_the_nearest_miss(page, server, dataset, console):
    console.allow(422)
    job = train(server, dataset, target="y", name="designed", features=[MARKUP, "kind"])
    open_model(page, job, "Designs")
    form = card(page, "Design")
    button(form, "Suggest runs").click()
    expect(form.get_by_role("group", name="Designs").get_by_role("row")).to_have_count(4)
    form.get_by_label("Minimum y", exact=True).fill("1e9")
    button(form, "Find the best").click()
    expect(form.get_by_role("group", name="Nearest miss")).to_be_visible()

    option(form, "Maximum y").fill("30,000")
    button(form, "Find the best").click()
    expect(form.get_by_role("alert")).to_contain_text("Minimum y")
    expect(form.get_by_role("alert")).not_to_contain_text("constraints")
    option(form, "Minimum y").fill("")
    form.locator("summary").click()
    option(form, "Allowed kind").select_option(label=KINDS[1])
    page.reload()
    page.route("**/optimize", lambda _: None)
    with page.expect_request("**/optimize") as sent:
        button(form, "Find the best").click()
    expect(form).to_contain_text("Searching")
    assert sent.value.post_data_json["inputs"]["kind"] == [KINDS[1]]
    assert sent.value.post_data_json["constraints"]["y"]["max"] == 30_000


def test_runs_are_downloaded_and_their_results_train_the_next_version(page, server):
    lines = [f"{a},{b},{(a - 3) ** 2 + b}" for a in range(0, 10, 2) for b in (0.5, 1.5, 2.5)]
    job = train(server, upload(server, "\n".join(["a,b,y", *lines])), target="y", name="looped")
    open_model(page, job, "Designs")
    button(card(page, "Design"), "Suggest runs").click()
    with page.expect_download() as download:
        button(card(page, "Design"), "Download as CSV").click()
    header, *runs = download.value.path().read_text().splitlines()
    assert header == "a,b,y"
    assert [run.split(",")[0].isdigit() for run in runs] == [True] * 3
    drop(
        page,
        "results.csv",
        "\n".join([header, runs[0], *(f"{run}4" for run in runs[1:])]),
        "Drop the results",
    )
    following = shown_job(page, server)
    assert following["name"] == "looped"
    assert server.client.get(f"/v1/datasets/{following['dataset_id']}").json()["rows"] == 18
