"""The command line as a user meets it: output, status, files and start-up."""

import gzip
import os
import pickle
import platform
import shlex
import subprocess
import sys
from dataclasses import FrozenInstanceError
from pathlib import Path

import polars as pl
import pytest
import scipy

import brierly
from brierly import progress
from tests.commands import run

EXAMPLES = Path(__file__).parents[1] / "examples"
COMMANDS = ["score", "compare", "rank", "audit", "plan", "recalibrate", "monitor", "serve"]


def process(*arguments, **how):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, **how)


def test_json_equals_to_dict():
    path = EXAMPLES / "rain.csv"
    result = brierly.score(
        path, prob=["p", "model"], outcome="mm > 0.2", by=["station"], time="date"
    )
    options = '--prob p --prob model --outcome "mm > 0.2" --by station --time date --json'
    assert run("score", path, *shlex.split(options)).json == result.to_dict()


def test_the_printed_command_repeats_the_result():
    maps = {"book": {"H": "odds_H", "D": "odds_D", "A": "odds_A"}}
    options = {"odds": maps, "prob": "H=home,D=draw,A=away", "bins": [0.1, 0.5], "missing": -1}
    result = brierly.score(EXAMPLES / "football.csv", ordered=True, simulations=9, **options)
    assert result.results[0].forecaster == "book"
    again = run(*shlex.split(result.made.command)[1:], "--json").json
    assert again["results"] == result.to_dict()["results"]


def test_the_first_screen():
    lines = run("score", EXAMPLES / "forecasts.csv").out.splitlines()
    assert lines[0] == "These forecasts beat always saying 55%."
    text = " ".join(lines)
    assert "75 of 80 rows used. Left out: row 23 (void), rows 6, 43, 44, 73 (no outcome)." in text
    assert 'Read "Chance" as the probability and "Happened?" as the outcome' in text


def test_gzipped_standard_input():
    piped = gzip.compress(b"p\ty\n0.8\t1\n")
    done = process("-m", "brierly", "score", "-", "--table", "scores", input=piped)
    assert done.returncode == 0, done.stderr
    assert pl.read_csv(done.stdout)["brier"].to_list() == pytest.approx([0.04])


def test_users_text_stays_text(write):
    path = write("p,y,g / 0.2,1,\x1b[31mred[bold] / 0.3,0,=1+1 / 0.4,1,\u202eevil")
    shown = run("score", path, "--by", "g").out
    assert "\\x1b[31mred[bold]" in shown and "\x1b" not in shown and "\u202e" not in shown
    assert '"\'=1+1"' in run("score", path, "--by", "g", "--table", "scores").out
    refused = run("score", path, "--outcome", "g")
    assert refused.status == 2 and "\x1b" not in refused.err


def test_a_terminal_that_lacks_a_letter_still_gets_its_output(write):
    path = write("p,y,g / 0.2,1,Łódź / 0.3,0,東京")
    done = process(
        "-m", "brierly", "score", path, "--by", "g", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score", "Name the forecasts"),
        ("score nowhere.csv", "nowhere.csv"),
        ("scores x.csv", "scores"),
        ("score FILE --html FILE", "never overwritten"),
        ("score FILE --html no/such/folder.html", "Cannot write"),
        ("score FILE --table nothing", "bins"),
        ("score FILE --table bins --json", "Choose one"),
    ],
)
def test_usage_errors(write, arguments, cause):
    path = write("p,y / 0.2,1")
    ran = run(*(path if word == "FILE" else word for word in arguments.split()))
    assert (ran.status, ran.out) == (2, "") and cause in ran.err
    assert path.read_text() == "p,y\n0.2,1\n"


def test_forecasters_keep_the_order_of_the_arguments_given_to_main(tmp_path):
    (path := tmp_path / "a.csv").write_text("h,a,oh,oa,y\n.6,.4,1.5,2.5,H\n.3,.7,3,1.4,A\n")
    prob, odds = ["--prob", "us:H=h,A=a"], ["--odds", "book:H=oh,A=oa"]
    for words, first in ((prob + odds, "us"), (odds + prob, "book")):
        assert run("score", path, *words, "--json").json["results"][0]["forecaster"] == first


@pytest.mark.parametrize("command", dict.fromkeys([*COMMANDS, "journal"]))
def test_each_help_has_an_example(command):
    ran = run(command, "--help")
    assert ran.status == 0 and f"Example: brierly {command}" in " ".join(ran.out.split())


@pytest.mark.parametrize(("verb", "flag"), [("rank", "--bootstrap"), ("monitor", "--follow-up")])
def test_help_leaves_out_an_option_that_is_refused(verb, flag):
    assert flag in run("score", "--help").out
    shown = run(verb, "--help").out
    assert flag not in shown and "--by COLUMN" in shown
    table = Path(__file__).parents[1] / "examples" / "tournament.csv"
    ran = run(verb, table, "--forecaster", "forecaster", "--id", "question", flag, 100)
    assert ran.status == 2 and flag in ran.err and verb in ran.err


def test_import_and_help_load_nothing_heavy():
    code = (
        "import sys, brierly.cli\n"
        f"for command in {[[], ['journal'], *([name] for name in COMMANDS)]}:\n"
        "    brierly.cli.main([*command, '--help'])\n"
        "sys.exit(', '.join({'numpy', 'polars', 'scipy', 'fastapi'} & set(sys.modules)) or 0)"
    )
    done = process("-c", code)
    assert done.returncode == 0, done.stderr


def program(arguments, afterwards):
    """Run the program, and then some code whose failure fails the process."""
    code = (
        "import sys, brierly.cli as cli\n"
        "main = cli.main\n"
        f"cli.main = lambda: main({list(map(str, arguments))}) or exec({afterwards!r}, globals())\n"
        "cli.run()"
    )
    done = process("-c", code)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def test_a_plain_score_loads_nothing_that_it_does_not_use(write):
    heavy = {
        *("scipy.special._basic", "scipy._lib._array_api", "scipy.sparse", "scipy.linalg"),
        *("scipy.stats", "numpy.f2py.crackfortran", "unittest", "pandas", "pyarrow", "altair"),
        *("jinja2", "fastapi", "docstring_parser", "rich.markdown", "rich.progress"),
        *("email.message", "tomllib._parser", "brierly.writing"),
        *(f"brierly.sources.{name}" for name in ("journal", "hub", "database", "join", "long")),
        *("brierly.verbs.compare", "brierly.present.charts", "brierly.web"),
    }
    if tuple(map(int, scipy.__version__.split(".")[:2])) >= (1, 18):
        heavy -= {"scipy.linalg", "scipy._lib._array_api"}  # Its ufuncs import these themselves.
    arguments = ["score", write("p,y\n" + "0.2,0\n0.7,1\n0.6,0\n0.4,1\n" * 25)]
    shown = program(arguments, f"assert not (loaded := {heavy} & set(sys.modules)), loaded")
    assert shown == run(*arguments).out


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is a setting of glibc.")
def test_a_command_keeps_the_memory_that_it_frees():
    afterwards = (
        "import numpy\n"
        "pages = lambda: int(open('/proc/self/statm').read().split()[1])\n"
        "long = numpy.ones(10_000_000)\n"
        "held = pages()\n"
        "del long\n"
        "assert pages() > 0.9 * held"
    )
    program(["--version"], afterwards)


def test_a_deferred_package_is_whole_when_it_is_needed():
    afterwards = (
        "from scipy.special import ndtr\n"
        "from scipy.special._logsumexp import softmax\n"
        "import numpy, scipy.special\n"
        "numpy.testing.assert_equal(scipy.special.comb(4, 2), 6)\n"
        "assert scipy.special.ndtr is ndtr and not hasattr(scipy.special, 'nothing')"
    )
    program(["--version"], afterwards)


@pytest.mark.skipif(os.name != "posix", reason="It needs a shell that closes a stream.")
def test_closed_output_is_an_error_and_a_closed_error_stream_is_none():
    command = shlex.join([sys.executable, "-m", "brierly", "score", str(EXAMPLES / "rain.csv")])
    no_output, no_errors = (
        subprocess.run(["sh", "-c", f"{command} --outcome rained {end}"], capture_output=True)
        for end in (">&-", "2>&-")
    )
    assert no_output.returncode == 2
    assert no_output.stderr.startswith(b"brierly: Cannot write the output")
    assert no_errors.returncode == 0 and b"Brier" in no_errors.stdout


def test_results_are_frozen_tidy_and_portable():
    result = brierly.score(EXAMPLES / "rain.csv", outcome="rained", by="station")
    with pytest.raises(FrozenInstanceError):
        result.results[0].brier.value = 0
    assert result.table()["station"].to_list() == [None, "Coast", "Hills", "Plain"]
    assert result.table("bins").height == 40
    assert result.table("rows").columns[:3] == ["row", "forecaster", "station"]
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    with pytest.raises(brierly.InputError, match="Did you mean prob"):
        brierly.score(EXAMPLES / "rain.csv", probs="p")


def test_long_work_tells_its_progress():
    told = []
    with progress.reported_to(lambda *step: told.append(step)):
        brierly.score(EXAMPLES / "rain.csv", outcome="rained", batch_rows=800)
    assert [done for _, done, _ in told] == list(range(len(told))) and len(told) > 1


def test_clashing_outputs_are_refused_before_anything_is_written(tmp_path):
    fit = ["recalibrate", EXAMPLES / "rain.csv", "--outcome", "rained"]
    ran = run(*fit, "--save", tmp_path / "fix.json", "--json", "--table", "gains")
    assert "Choose one" in ran.err and not (tmp_path / "fix.json").exists()


def test_no_output_overwrites_a_journal(tmp_path, write):
    journal = brierly.Journal(tmp_path / "mine.db")
    journal.add("Ships?", 0.7, id="ships")
    before = journal.path.read_bytes()
    ran = run("score", write("p,y / 0.2,0 / 0.7,1"), "--html", journal.path)
    assert ran.status == 2 and "is a journal" in ran.err
    with pytest.raises(brierly.InputError, match="is a journal"):
        brierly.Summary().update({"p": [0.5], "y": [1]}).save(journal.path)
    assert journal.path.read_bytes() == before
