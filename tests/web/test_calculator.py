"""Typed rows of counts."""

import pytest

import brierly
from tests.web.visiting import Page


def calculate(client, rows, **typed):
    return client.post("/calculator?download=json", data={"rows": rows, **typed})


@pytest.mark.parametrize(
    "rows",
    [
        "70% 7 10\n20 % 1 5",
        "0.7,7,10\r\n0.2,1,5\r\n",
        "0.7, 7, 10\n0.2, 1, 5",
        "0,7;7;10\n0,2;1;5",
        "70%\t7\t10\t\n20%\t1\t5\t",
        "70%; 7; 10;\n20%; 1; 5;",
        "70% 7 10; 20% 1 5",
        "Total\tEvents\tChance\n10\t7\t70%\n5\t1\t20%",
    ],
)
def test_the_calculator_takes_rows_as_people_write_them(client, rows):
    by_hand = (7 * 0.3**2 + 3 * 0.7**2 + 0.8**2 + 4 * 0.2**2) / 15
    assert calculate(client, rows).json()["results"][0]["brier"]["value"] == pytest.approx(by_hand)


def test_the_calculator_reads_numbers_as_a_file_is_read(client):
    (found,) = calculate(client, "0,001\t2\t2.000\n0,002\t5\t5.000").json()["results"]
    assert found["n"] == 7_000


def test_the_calculators_report_has_each_rows_part(client):
    report = client.post("/calculator?download=report", data={"rows": "70% 7 10\n20% 1 5"})
    assert "Adds" in report.text and "0.0533" in report.text


def test_tenths_of_the_cases_are_not_taken_for_equal_bins(client):
    typed = {
        "rows": "\n".join(f"{n}% {n} 100" for n in [*range(1, 10), 50]),
        "meaning": "bin_means",
    }
    (found,) = calculate(client, **typed).json()["results"]
    # At best, the top tenth's events got 91% and its other cases 9%.
    shared = sum(n / 100 * (1 - n / 100) for n in range(1, 10))
    assert 0.03 < found["brier_bounds"]["low"] <= (shared + 0.09**2) / 10
    assert len(found["bins"]) == 10
    assert "Rows 1 and 2" in Page(calculate(client, bins="10", **typed)).faults["bins"]


def test_the_calculator_gives_bounds_for_bin_means(client):
    typed = {"rows": "0.7 7 10\n0.2 1 5", "meaning": "bin_means", "bins": "0,0.5,1"}
    counts = {"p": [0.7, 0.2], "events": [7, 1], "total": [10, 5]}
    expected = brierly.score(counts, bin_means=True, bins="0,0.5,1").to_dict()["results"][0]
    assert (
        calculate(client, **typed).json()["results"][0]["brier_bounds"] == expected["brier_bounds"]
    )
    assert "no row has an exact share" in client.post("/calculator", data=typed).text


@pytest.mark.parametrize(
    ("typed", "field", "said"),
    [
        ({"rows": "0.7 7 10\n0.2 6 5"}, "rows", "row 2"),
        ({"rows": "0.7 7 10\n0.2 6"}, "rows", "Row 2"),
        ({"rows": ""}, "rows", "at least one row"),
        ({"rows": "0.7 7 10", "baseline": "2"}, "baseline", "“Baseline”"),
    ],
)
def test_the_calculator_names_the_fault(client, typed, field, said):
    page = Page(calculate(client, **typed))
    assert said in page.faults[field] and page.values["rows"] == [typed["rows"]]


def test_the_calculator_can_be_told_the_decimal_mark(client):
    unsure = calculate(client, "70% 700 1,000")
    assert "#decimal" in Page(unsure).links
    (found,) = calculate(client, "70% 700 1,000", decimal=".").json()["results"]
    assert (found["n"], found["brier"]["value"]) == (1000, pytest.approx(0.21))


def test_the_calculator_has_the_remedy_that_it_names_for_a_gap(client):
    rows = "70% 7 10\n20% tbd 5"
    assert "#missing" in Page(calculate(client, rows)).links
    (found,) = calculate(client, rows, missing="tbd").json()["results"]
    assert (found["n"], found["brier"]["value"]) == (10, pytest.approx(0.21))
