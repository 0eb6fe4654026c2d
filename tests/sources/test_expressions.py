from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brierly.errors import InputError
from brierly.sources import Upload, is_simple_expression, open_source

CONTENT = (
    b"A;rlz.C1;two words;day;team;code;won;odd\n"
    b"1;2;0,5;31/01/2024; Ajax;007;TRUE;1\n"
    b"3;2;70%;01/02/2024;PSV;NA;false;2\n"
    b"NaN;2;;;;7;;x\n"
)


def value(sql):
    source = open_source(Upload("in.csv", CONTENT))
    table = source.read(source.expression_columns(sql, "--where"))
    return table.with_expression(sql, "--where").frame[sql].to_list()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("a / RLZ.c1", [0.5, 1.5, None]),
        ("sign(a - rlz.C1)", [-1, 1, None]),
        ("a * (1 / 2)", [0.5, 1.5, None]),
        ('"two words" >= 0.7', [False, True, None]),
        ("a > 2 or rlz.C1 = 2", [True, True, None]),
        ("a is null", [False, False, True]),
        ("a in (1, 2)", [True, False, None]),
        ("a = '1'", [True, False, None]),
        ("a < '10'", [True, True, None]),
        ("a between '2' and '10'", [False, True, None]),
        ("'-10' < a and a != '3'", [True, False, None]),
        ("odd = '1'", [True, False, False]),
        ("round(a * 2.5)", [3, 8, None]),
        ("round(-a / 8, 2) + round(round(0.5))", [0.87, 0.62, None]),
        ("length(code)", [3, None, 1]),
        ("day >= '2024-02-01'", [False, True, None]),
        ("day between '1 Jan 2024' and '2024-01-31'", [True, False, None]),
        ("month(day)", [1, 2, None]),
        ("team = 'AJAX'", [True, False, None]),
        ("upper(team) in ('PSV', 'x')", [False, True, None]),
        ("team like 'A%'", [True, False, None]),
        ("code = '007'", [True, None, False]),
        ("code = 'NA'", [False, True, False]),
        ("not won", [False, True, None]),
        ("won = true", [True, False, None]),
        ("won = 1", [True, False, None]),
        ("case when a > 2 then 'hi' else 'lo' end", ["lo", "hi", None]),
        ("(a > 2) + 0.1 + 0.2", [0.3, 1.3, None]),
        ("0.1 * case when a > 2 then a * 0.1 else -a end - -0.2", [0.1, 0.23, None]),
        ("floor(a * 0.29 * 100)", [29, 87, None]),
        ("a * 0.1 between 0.1 and 0.5 - 0.2", [True, True, None]),
        ("(a / 7) * 7 = a", [True, True, None]),
        ("coalesce(a - 1, 9)", [0, 2, 9]),
        ("Team", [" Ajax", "PSV", None]),
    ],
)
def test_values(sql, expected):
    assert value(sql) == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("teem", 'no column "teem". Did you mean "team"'),
        ("team = Ajax", "single quotes"),
        ("a in (select 1)", "subquery"),
        ("read_csv('other.csv') = a", "The functions are"),
        ("a > 1; a", "cannot hold"),
        ("a > 1 team", "neither a column nor"),
        ("1 > 0", "uses no column"),
        ("odd > 1", 'row 4, column "odd": "x" is not a number'),
        ("odd > '1'", 'row 4, column "odd": "x" is not a number'),
        ("2.5 < odd", 'row 4, column "odd": "x" is not a number'),
        ("lower(team) > 2.5", "mixes numbers"),
        ("team > 1", 'row 2, column "team"'),
        ("a >= '2024-02-01'", 'row 2, column "A": "1" is a plain number'),
        ("day > 2020", "--where"),
        ("(" * 40 + "a" + ")" * 40, "brackets"),
    ],
)
def test_refusals(sql, message):
    with pytest.raises(InputError, match=message):
        value(sql)


@given(st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=3), st.integers(0, 3))
def test_arithmetic_is_that_of_decimals(digits, places):
    a, b, c = (Decimal(one).scaleb(-places) for one in digits)
    source = open_source({"a": [float(a)], "b": [float(b)], "c": [float(c)]})
    table = source.read(["a", "b", "c"])
    for sql, exact in {"a - b + c": a - b + c, "(a - b) * 0.3": (a - b) * 3 / 10}.items():
        assert table.with_expression(sql, "--where").frame[sql][0] == float(exact)


def test_simple_expressions():
    assert all(map(is_simple_expression, ["obs <= -0.2", "SIGN(a - b)", "\"a b\" = 'x'", "a"]))
    assert not any(map(is_simple_expression, ["exp(a)", "a > 1 or b", "a * b", "", "a --", "a;"]))


WORDS = (
    "a team day won odd 1 0 'x' '2024-01-01' - / % > = ( ) , and not in is null like round( year("
)


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=5))
def test_any_expression_gives_a_column_or_a_refusal(words):
    try:
        assert len(value(" ".join(words))) == 3
    except InputError as error:
        assert "--where" in str(error) or "row" in str(error)
