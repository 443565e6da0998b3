"""The service's messages reach the page in the page's own terms."""

import ast
import re
from dataclasses import fields

import pytest
from playwright.sync_api import expect

from netfit_service.jobs.request import JobRequest
from tests.docs.pages import ROOT
from tests.ui.steps import button, option, wait_until_loaded

# The page shows no message of these.
UNSEEN_FOLDERS = {"cli", "client", "v2"}
MAKERS = {"Notice", "about_rows", "SpecError", "TrainingError", "PredictionError", "ProblemError"}
SHOW = """async (texts) => {
    const [{ message }, { linksTo }, { h }] = await Promise.all(
        ["widgets/prose", "widgets/faults", "dom"].map((name) => import(`./ui/${name}.js`)),
    );
    const fields = linksTo(document.querySelector("main"));
    return texts.map((text) => h("p", message(text, fields)).textContent);
}"""


def sentences_in(node):
    match node:
        case ast.Expr(value=ast.Constant()) | ast.keyword(arg="description"):
            return
        case ast.Call(func=ast.Name(id="option")):
            return
        case ast.JoinedStr(values=parts):
            yield "".join(one.value if isinstance(one, ast.Constant) else "X" for one in parts)
        case ast.Constant(value=str(text)):
            yield text
        case _:
            for child in ast.iter_child_nodes(node):
                yield from sentences_in(child)


@pytest.fixture(scope="module")
def messages():
    """Every sentence in the files that make errors or warnings, with X for what is put into it."""
    files = [file for name in ("engine", "service") for file in (ROOT / name).rglob("*.py")]
    sources = [f.read_text() for f in files if not UNSEEN_FOLDERS & set(f.relative_to(ROOT).parts)]
    making = [source for source in sources if any(f"{name}(" in source for name in MAKERS)]
    texts = [text for source in making for text in sentences_in(ast.parse(source))]
    return [text for text in texts if " " in text and text.endswith(".")]


def shown(page, dataset, texts):
    page.goto(f"/#/datasets/{dataset['id']}")
    wait_until_loaded(page)
    return page.evaluate(SHOW, texts)


def test_advice_puts_a_field_that_is_also_a_word_in_backticks(messages):
    """The page could not otherwise tell the field `model` from a model."""
    names = "|".join(one.name for one in fields(JobRequest) if one.name.isalpha())
    bare = re.compile(rf"\b(?:[Ll]eave|[Ss]et|(?:it|them|column) (?:in|to)) (?:{names})\b(?!\.\w)")
    assert len(messages) > 400
    assert list(filter(bare.search, messages)) == []


def test_no_message_is_left_with_a_name_of_the_api(page, dataset, messages):
    of_the_api = re.compile(r"""`|"\w+": |\b[a-z]+[._=][a-z]+\b|\b(mlp|rbf|lbfgs|kmeans)\b""")
    # These name commands and addresses, or are about the JSON of a request.
    allowed = re.compile(r"netfit \w+|/v\d/|/docs|https?:|@|JSON")
    left = [text for text in shown(page, dataset, messages) if of_the_api.search(text)]
    assert [text for text in left if not allowed.search(text)] == []


def test_advice_names_the_labels_and_drops_what_the_page_does_not_offer(page, dataset):
    expected = {
        "It is slow. Raise max_seconds.": "It is slow. Raise Max seconds.",
        "No. Use the model mlp or rbf.": "No. Use the model Perceptron or RBF network.",
        "Odd. Set label_case=keep.": "Odd. Set Labels that differ by case to Keep apart.",
        "Leaky. Add it to `exclude`.": "Leaky. Add it to the unticked columns.",
        "Old. List them in `pending`. Or wait.": "Old. Or wait.",
        "The column 'max_seconds' of my_table.": "The column 'max_seconds' of my_table.",
    }
    assert shown(page, dataset, list(expected)) == list(expected.values())


def test_a_fault_names_its_field_once_and_opens_it(page, dataset, console):
    console.allow(422)
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_text("Options", exact=True).click()
    option(page, "Epsilon").fill("5")
    page.get_by_text("Options", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Epsilon Must be below 1")
    button(page.get_by_role("alert"), "Epsilon").click()
    expect(option(page, "Epsilon")).to_be_focused()
