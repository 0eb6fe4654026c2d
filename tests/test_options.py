"""What is declared about an option holds together, and is acted on."""

import pytest

from brierly import InputError, Summary
from brierly.options import Options, declared
from brierly.options.audit import AuditOptions
from brierly.options.compare import CompareOptions
from brierly.options.monitor import MonitorOptions
from brierly.options.rank import RankOptions
from brierly.options.recalibrate import RecalibrateOptions
from brierly.options.score import ScoreOptions

OF_VERBS = (
    *(ScoreOptions, CompareOptions, RankOptions, AuditOptions, RecalibrateOptions, MonitorOptions),
)


@pytest.mark.parametrize("options", OF_VERBS)
def test_facts_name_options_that_exist(options):
    known = declared(options)
    named = {*options.cannot_apply}
    for one in known.values():
        named |= {*one.clashes, *" ".join(one.needs).split()}
    assert named <= known.keys()


def test_no_file_or_host_may_come_from_afar():
    known = {keyword: one for each in OF_VERBS for keyword, one in declared(each).items()}
    local = {keyword for keyword, one in known.items() if not one.remote}
    assert local >= {"plan", "training", "fit_on", "seen", "scheduler", "batch_rows"}
    assert local.isdisjoint({"prob", "where", "encoding", "separator", "sheet", "as_of"})


@pytest.mark.parametrize(
    ("keywords", "code", "option", "words"),
    [
        ({"probs": "p"}, "unknown_option", "probs", "Did you mean prob?"),
        ({"level": 2}, "bad_option", "level", "--level takes a number between 0 and 1"),
        ({"events": "e"}, "option_needed", "total", "--events needs --total"),
        ({"as_of": "today"}, "option_needed", "time", "--time or --issued or --resolved"),
        ({"updates": "average", "id": "q"}, "option_needed", "issued", "average needs --issued"),
        ({"members": "m*", "percent": True}, "option_clash", "members", "used with --percent"),
    ],
)
def test_a_refusal_says_which_option(keywords, code, option, words):
    with pytest.raises(InputError) as refused:
        Options.of(keywords).check_combination()
    assert (refused.value.code, refused.value.option) == (code, option)
    assert words in str(refused.value)


def test_a_value_without_effect_needs_nothing():
    options = Options.of({"updates": "all", "fair": False, "seed": 0})
    options.check_combination()
    assert [keyword for keyword in options.given if options.is_set(keyword)] == ["seed"]


@pytest.mark.parametrize(
    ("keywords", "obstacle"),
    [
        ({"bootstrap": 100}, "--bootstrap"),
        ({"bins": "exact"}, "--bins exact"),
        ({"updates": "last"}, "--updates last"),
        ({"baseline": "past"}, "--baseline past"),
        ({"id": "q", "issued": "t"}, "--issued with --id"),
        ({"bootstrap": 0, "bins": 5, "updates": "all", "baseline": 0.2, "id": "q"}, ""),
    ],
)
def test_what_needs_all_rows(keywords, obstacle):
    assert str(Options.of(keywords).needs_all_rows or "") == obstacle


def test_a_summary_names_what_it_cannot_take():
    with pytest.raises(InputError, match="cannot take --cluster") as refused:
        Summary(cluster="site")
    assert refused.value.option == "cluster"
