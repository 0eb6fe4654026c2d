import io
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import altair
import numpy as np
import pytest

import brierly
from brierly.present import charts, words
from brierly.present.charts import drawing, rows
from brierly.present.charts.svg import svg_of
from brierly.stats.inference.estimate import Estimate

EXAMPLES = Path(__file__).parents[1] / "examples"
RAIN = EXAMPLES / "rain.csv"
FOOTBALL = {"prob": {"H": "home", "D": "draw", "A": "away"}, "outcome": "result"}
TOURNAMENT = {"prob": "prob", "outcome": "outcome", "id": "question", "issued": "issued"}
ODD_NAMES = [
    "a.b[0]",
    "<script>\"x'</script>",
    "constructor",
    "__proto__",
    "x\x00\x1b\uffff",
    "datum.y",
]
TABLES = {
    "differences": ["differences"],
    "leaderboard": ["leaderboard"],
    "rolling": ["rolling", "alerts"],
    "correction": ["correction"],
    "reliability": ["bins", "curve", "band"],
    "calibration": ["smooth_curve", "risks"],
    "risks": ["risks"],
    "rank_histogram": ["rank_histogram"],
    "decomposition": ["scores"],
    "reliability_resolution": ["scores"],
    "roc": ["roc"],
    "confidence_sequence": ["confidence_sequence"],
    "murphy": ["murphy"],
    "decision_curve": ["decision_curve"],
    "groups": ["scores"],
    "lead_time": ["lead_time"],
}


@pytest.fixture(scope="module")
def results():
    tournament = EXAMPLES / "tournament.csv"
    return {
        "score": brierly.score(RAIN, prob="p", outcome="rained", by="station"),
        "leads": brierly.score(tournament, **TOURNAMENT, time="due"),
        "ensemble": brierly.score(RAIN, members="member_*", outcome="mm"),
        "compare": brierly.compare(RAIN, prob=["p", "model"], outcome="rained"),
        "rank": brierly.rank(tournament, **TOURNAMENT, time="due", forecaster="forecaster"),
        "monitor": brierly.monitor(EXAMPLES / "football.csv", **FOOTBALL, time="date", by="league"),
        "recalibrate": brierly.recalibrate(RAIN, prob="model", outcome="rained", time="date"),
    }


def layers(spec, kind):
    panel = spec.get("vconcat", [spec])[0]
    return [one["data"]["values"] for one in panel["layer"] if one["mark"]["type"] == kind]


def column(lines, key):
    return [line[key] for line in lines]


def texts(svg):
    return ["".join(node.itertext()) for node in ET.fromstring(svg).findall(".//{*}text")]


def test_every_chart_is_drawn_by_some_result(results):
    assert {name for result in results.values() for name in charts.names(result)} == set(TABLES)


@pytest.mark.parametrize("name", TABLES)
def test_a_chart_is_valid_and_its_data_is_a_table(results, name):
    result = next(one for one in results.values() if name in charts.names(one))
    chart = result.chart(name)
    assert isinstance(chart, altair.TopLevelMixin)
    shown = chart._repr_mimebundle_()
    assert set(shown) == {"image/svg+xml", "text/plain"}
    assert charts.draw(result, name).title in texts(shown["image/svg+xml"])
    assert "NaN" not in shown["image/svg+xml"]
    assert all(result.table(table).height for table in TABLES[name])


@pytest.mark.parametrize(
    ("form", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_saving(results, tmp_path, form, start):
    results["score"].chart("roc").save(tmp_path / f"roc.{form}")
    assert (tmp_path / f"roc.{form}").read_bytes().startswith(start)


def test_saving_takes_capitals_and_names_a_bad_path(results, tmp_path):
    chart = results["score"].chart("roc")
    chart.save(tmp_path / "ROC.SVG")
    assert (tmp_path / "ROC.SVG").read_bytes().startswith(b"<svg")
    for name, said in [("roc.jpg", "End it in .svg"), ("none/roc.svg", "Cannot write")]:
        with pytest.raises(brierly.InputError, match=said):
            chart.save(tmp_path / name)


def test_html_holds_its_own_scripts(results, tmp_path):
    chart, stream = results["score"].chart("roc").properties(padding=5), io.StringIO()
    chart.save(tmp_path / "roc.html")
    chart.save(stream, format="html")
    for html in ((tmp_path / "roc.html").read_text("utf-8"), stream.getvalue(), chart.to_html()):
        assert "<script" in html
        assert not re.search(r"<script[^>]*\ssrc=", html)


@pytest.mark.parametrize(
    ("prob", "events", "total", "top"),
    # The Wilson range of 0 in 5 ends at 43%; 50% is the lower edge of its bin.
    [(0.0, 0, 5, 0.5), (0.5, 300, 1000, 1)],
)
def test_reliability_has_room_for_its_only_range_and_its_last_bar(prob, events, total, top):
    result = brierly.score({"p": [prob], "events": [events], "total": [total]})
    (panel,) = charts.draw(result, "reliability").panels
    assert panel["vconcat"][0]["layer"][-1]["encoding"]["x"]["scale"]["domain"] == [0, top]


def test_a_term_of_zero_has_no_sign():
    result = brierly.score({"p": [0.5, 0.5], "y": [0, 1]})
    (panel,) = charts.draw(result, "decomposition").panels
    texts = {text for layer in layers(panel, "text") for text in column(layer, "text")}
    assert "0" in texts and not texts & {"-0", "+0"}


def test_reliability_draws_the_bins_and_greys_thin_ones():
    counts = {"p": [0.2, 0.7], "events": [30, 5], "total": [100, 10]}
    (panel,) = charts.draw(brierly.score(counts), "reliability").panels
    (dots,) = layers(panel, "circle")
    assert column(dots, "x") == pytest.approx([0.2, 0.7])
    assert column(dots, "y") == pytest.approx([0.3, 0.5])
    assert column(dots, "colour") == [drawing.INK, drawing.GREY]
    assert column(layers(panel["vconcat"][1], "rect")[0], "y2") == [100, 10]


def test_rare_events_get_room():
    counts = {"p": [0.001, 0.004, 0.09], "events": [9, 20, 8], "total": [9000, 5000, 100]}
    made = charts.draw(brierly.score(counts), "reliability")
    scale = made.panels[0]["vconcat"][0]["layer"][0]["encoding"]["x"]["scale"]
    assert (scale["type"], scale["domain"]) == ("sqrt", [0, 0.2])
    assert "square root" in made.caption


def test_the_waterfall_ends_at_the_score():
    result = brierly.score({"p": [0.7, 0.7, 0.4, 0.4], "y": [1, 0, 0, 1]})
    (bars,) = layers(charts.draw(result, "decomposition").panels[0], "rect")
    assert column(bars, "x2") == pytest.approx([0.25, 0.25, 0.275, 0.275])


def test_differences_put_the_better_forecaster_first():
    y = np.tile([0, 1], 30)
    miss = {"c": 0.4, "b": 0.3, "a": 0.1}
    result = brierly.compare(
        {k: abs(y - by) for k, by in miss.items()} | {"y": y}, prob=list(miss), outcome="y"
    )
    (panel,) = charts.draw(result, "differences").panels
    assert column(layers(panel, "text")[0], "text") == ["a minus b", "a minus c", "b minus c"]
    assert column(layers(panel, "circle")[0], "x") == pytest.approx([-0.08, -0.15, -0.07])


def test_rolling_marks_an_alert_in_its_own_group(results):
    result = results["monitor"]
    panels = charts.draw(result, "rolling", group=True).panels
    assert (
        [one["title"] for one in panels if layers(one, "rect")] == ["East"] == [panels[0]["title"]]
    )
    fired = [np.datetime64(alert.time, "ms").astype(float) for alert in result.alerts]
    assert column(layers(panels[0], "rule")[-1], "x") == fired


@pytest.mark.parametrize(
    ("group", "titles"),
    [
        (True, ["Coast", "Hills", "Plain"]),
        (["Plain", "Coast"], ["Coast", "Plain"]),
        ({"station": "Hills"}, [None]),
    ],
)
def test_choosing_groups(results, group, titles):
    panels = charts.draw(results["score"], "reliability", group=group).panels
    assert [one["vconcat"][0].get("title") for one in panels] == titles


@pytest.mark.parametrize(
    ("name", "choices", "message"),
    [
        ("pie", {}, 'no chart "pie". Choose from: reliability, calibration, risks,'),
        ("murphy", {}, 'no chart "murphy". Choose from: reliability,'),
        ("roc", {"colour": "red"}, 'no choice "colour". It takes: forecaster,'),
        (
            "roc",
            {"group": "Moon"},
            'no group "Moon" to draw. Choose from: "Coast", "Hills", "Plain"',
        ),
        ("roc", {"category": "H"}, 'no category "H" to draw. Leave it out.'),
    ],
)
def test_a_wrong_request_lists_what_there_is(results, name, choices, message):
    with pytest.raises(brierly.InputError, match=re.escape(message)):
        results["score"].chart(name, **choices)


def test_odd_names_stay_text():
    rng = np.random.default_rng(0)
    table = {name: rng.random(60) for name in ODD_NAMES}
    table |= {"y": rng.integers(0, 2, 60), "g.h": ODD_NAMES * 10}
    result = brierly.compare(table, prob=ODD_NAMES, outcome="y", by="g.h")
    for name in charts.names(result):
        made = charts.draw(result, name)
        fields = set(re.findall(r"'field': '(.*?)'", str(made.panels)))
        assert fields <= {"x", "y", "x2", "y2", "text", "colour"}
        assert texts(svg_of(made.panels[0]))
    shown = texts(result.chart("decomposition")._repr_mimebundle_()["image/svg+xml"])
    assert {*ODD_NAMES[:4], "x\\x00\\x1b\ufffd", "datum.y"} <= set(shown)


def test_many_groups_are_capped_and_say_so():
    rng = np.random.default_rng(1)
    p = rng.random(3000)
    result = brierly.score({"p": p, "y": rng.random(3000) < p, "g": np.arange(3000) % 100}, by="g")
    made = charts.draw(result, "groups")
    drawn = column(layers(made.panels[0], "circle")[0], "x")
    skills = sorted((entry.skill.value for entry in result.results[1:]), reverse=True)
    assert drawn == skills[:20] + skills[-20:]
    assert "first and last 20 of 100" in made.caption


@pytest.mark.parametrize(
    "table",
    [
        {"p": [0.3], "q": [0.6], "y": [1]},
        {"p": [0.0, 0.0, 0.0], "q": [0.0, 0.0, 0.0], "y": [0, 0, 0]},
        {"p": [1.0, 0.0, 1.0, 0.0], "q": [0.0, 1.0, 0.0, 1.0], "y": [1, 0, 1, 0]},
    ],
)
def test_degenerate_data_draws_no_nonsense(table):
    result = brierly.compare(table, prob=["p", "q"], outcome="y")
    assert "reliability" in charts.names(result)
    for name in charts.names(result):
        assert not re.search("NaN|Infinity|undefined", svg_of(charts.draw(result, name).panels[0]))


def test_a_vast_interval_runs_off_the_axis_but_a_clear_outlier_does_not():
    spans = [(0.0, 0.01), (0.001, 0.01), (0.002, 0.01), (0.5, 0.01), (0.0, 40.0)]
    listed = [rows.Row("", Estimate(at, at - half, at + half), drawing.BLUE) for at, half in spans]
    panel = rows.intervals(listed, "Skill", words.number)
    low, high = panel["layer"][1]["encoding"]["x"]["scale"]["domain"]
    assert -0.1 < low < -0.01 and 0.51 < high < 0.6
    assert [column(arrows, "y") for arrows in layers(panel, "point")] == [[4], [4]]


def test_a_leaderboard_names_its_rule_in_words():
    table = {"a": [0.6, 0.4, 0.7], "b": [0.9, 0.1, 0.8], "y": [1, 0, 1]}
    drawn = charts.draw(brierly.rank(table, prob=["a", "b"], rule="log_loss"))
    assert "Adjusted log loss" in str(drawn.panels)
