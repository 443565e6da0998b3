"""Different tables and targets get different names, and the same ones get the same."""

import re

from hypothesis import given
from hypothesis import strategies as st

from netfit_service.models.names import check_name, suggest_name
from tests.service.marks import on_sqlite
from tests.service.upkeep.support import POOR, train, wave

LONG = "quarterly report of the northern sales region, final version with all corrections"


@given(st.text(), st.lists(st.text(), max_size=3))
def test_any_text_gives_a_valid_name(table, targets):
    check_name(suggest_name(table, *targets))


def test_plain_names_stay_plain():
    assert suggest_name("Zürich Pipes", "loss_kpa") == "zurich-pipes-loss_kpa"


def test_letters_that_are_lost_or_cut_off_still_tell_names_apart():
    sources = [
        ("住宅", "価格"),
        ("住宅", "面積"),
        ("дома", "цена"),
        ("продажи 2024", "y"),
        ("расходы 2024", "y"),
        (LONG, "price"),
        (LONG, "margin"),
        (f"{LONG} 2", "price"),
        ("sales", f"{LONG} a"),
        ("sales", f"{LONG} b"),
    ]
    assert len({suggest_name(*source) for source in sources}) == len(sources)
    assert re.fullmatch(r"quarterly-report-.*-price-[0-9a-f]{6}", suggest_name(LONG, "price"))


@on_sqlite
def test_another_table_or_target_that_is_spelt_alike_gets_its_own_name(api, name):
    def name_for(header, target):
        content = wave().replace(b"x,z,y", header.encode())
        return train(api, api.upload(content, name=name)["id"], None, target, **POOR)["name"]

    first = name_for("x,z,cost ($)", "cost ($)")
    others = [name_for("x,z,cost (€)", "cost (€)"), name_for("a,b,cost ($)", "cost ($)")]
    assert first == f"{name}-cost"
    assert len({first, *others}) == 3
    assert name_for("x,z,cost ($)", "cost ($)") == first
    assert name_for("a,b,cost ($)", "cost ($)") == others[1]
