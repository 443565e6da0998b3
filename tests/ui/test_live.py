from playwright.sync_api import expect

from tests.ui.steps import button, card, drop, open_model, plotted, train, upload


def test_outcomes_segments_and_the_report(page, server):
    lines = [f"{at % 17},{'ab'[at % 2]},{at % 17 + at % 3}" for at in range(120)]
    dataset = upload(server, "\n".join(["live_x,live_kind,y", *lines]))
    job = train(server, dataset, target="y", name="watched")
    rows = [{"id": at, "live_x": at, "live_kind": "a"} for at in range(15)]
    server.client.post("/v1/models/watched/predict", json={"instances": rows, "id_column": "id"})
    open_model(page, job, "Errors", "Monitoring")
    live = card(page, "Live accuracy")
    expect(live).to_contain_text("15 rows waiting")
    drop(page, "true.csv", "id,y\n" + "\n".join(f"{at},99" for at in range(16)), "Drop ids")
    expect(live).to_contain_text("Matched 15 ids. 1 id matched nothing.")
    expect(live).to_contain_text("Clearly worse")
    assert plotted(live.get_by_role("figure"))[1][0] > 80
    segments = card(page, "Segments")
    segments.get_by_label("Segments of").select_option("live_kind")
    button(segments, "Score the segments").click()
    expect(segments.get_by_role("row")).to_have_count(3)
    with page.expect_download() as download:
        button(page, "Report").click()
    assert download.value.suggested_filename == "watched-1-report.html"
