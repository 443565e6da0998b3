"""The manual is complete, says each thing once, and its links lead somewhere."""

import re
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

import pytest

import netfit_engine
from netfit_service.jobs.request import JobRequest
from netfit_service.settings import Settings
from tests.docs.codes import codes_in_source
from tests.docs.pages import PAGES, README, ROOT, defined_names, page_name, prose

SETTINGS = {f"NETFIT_{name.upper()}" for name in Settings.model_fields}
OF_CLIENTS_AND_TESTS = {"NETFIT_URL", "NETFIT_API_KEY", "NETFIT_DATA"}


def not_defined_once(names):
    """The pages that define each name, for the names with no definition or several."""
    defined = {page.name: defined_names(page) for page in PAGES}
    homes = {name: [page for page in defined if name in defined[page]] for name in sorted(names)}
    return {name: pages for name, pages in homes.items() if len(pages) != 1}


def words_of(kind):
    """The field names and the fixed values of an option class, and of all that it can hold."""
    if isinstance(kind, str):
        return {kind}
    if not is_dataclass(kind):
        return set().union(*map(words_of, get_args(kind)))
    hints = get_type_hints(kind)
    return set().union(*({one.name} | words_of(hints[one.name]) for one in fields(kind)))


def words_in_code_spans(*pages):
    spans = (span for page in pages for span in re.findall(r"`([^`]+)`", prose(page)))
    return set(re.findall(r"\w+", " ".join(spans)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_setting_has_one_row():
    assert not_defined_once(SETTINGS | OF_CLIENTS_AND_TESTS) == {}


def test_each_setting_that_a_page_names_exists():
    named = {name for page in PAGES for name in re.findall(r"NETFIT_\w+", page.read_text())}
    assert named - SETTINGS - OF_CLIENTS_AND_TESTS == set()


def test_each_error_and_warning_code_has_one_row():
    codes = codes_in_source()
    assert {"queue_full", "diverged", "imputed", "refitted", "out_of_memory"} <= codes
    assert not_defined_once(codes) == {}


def test_each_code_on_the_page_of_errors_exists():
    assert set(defined_names(ROOT / "docs/reference/errors.md")) - codes_in_source() == set()


def test_each_field_and_value_of_a_job_is_named():
    assert words_of(JobRequest) - words_in_code_spans(*PAGES) == set()


def test_each_public_name_of_the_engine_is_named():
    assert (
        set(netfit_engine.__all__) - words_in_code_spans(ROOT / "docs/reference/engine.md") == set()
    )


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"({p.relative_to(ROOT)})" not in prose(README)] == []


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    def is_dead(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    assert list(filter(is_dead, links)) == []
