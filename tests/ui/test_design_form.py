from playwright.sync_api import expect

from tests.ui.steps import button, card, train
from tests.ui.tables import MARKUP


def test_designs_and_the_nearest_miss(page, server, dataset):
    job = train(server, dataset, target="y", name="designed", features=[MARKUP, "kind"])
    page.goto(f"/#/models/{job['result']['model_id']}")
    form = card(page, "Design")
    button(form, "Suggest runs").click()
    expect(form.get_by_role("group", name="Designs").get_by_role("row")).to_have_count(4)
    form.get_by_label("Least y", exact=True).fill("1e9")
    button(form, "Find the best").click()
    expect(form.get_by_role("group", name="Nearest miss")).to_be_visible()
