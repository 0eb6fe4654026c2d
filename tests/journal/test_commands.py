import json
import subprocess
import sys

import pytest

from brierly.cli.journal import app

COMMANDS = ["add", "update", "resolve", "list", "correct", "seal", "verify", "export", "import"]


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        found = app(list(map(str, arguments)), result_action="return_value", exit_on_error=False)
        assert (found or 0) == status
        return capsys.readouterr().out

    return run


def test_a_forecast_from_start_to_end(run, write):
    assert "No forecasts" in run("list")
    added = run("add", "Ships?", "70%", "--due", "2001-03-01", "--tag", "topic=work", "--json")
    id = json.loads(added)["id"]
    assert "99.9999%" in run("update", id, "0.999999")
    assert "1 forecast: 1 overdue" in run("list", "--overdue")
    run("resolve", id, "yes")
    run("correct", id, "no", "--reason", "Only the beta")
    assert "no (corrected from yes)" in run("list", "--resolved")
    (listed,) = json.loads(run("list", "--json"))["forecasts"]
    fixed = [listed[key] for key in ("id", "question", "prob", "due", "outcome")]
    assert fixed == [id, "Ships?", 0.999999, "2001-03-01", "no"]
    assert "entry 5" in run("seal", write("metric = 'brier'", "plan.toml"))
    head = json.loads(run("verify", "--json"))["head"]
    assert "entry 5" in run("verify", "--head", head)
    assert "does not verify" in run("verify", "--head", "1" * 64, status=3)


def test_list_takes_a_search_and_filters(run):
    run("add", "Ships?", "70%", "--tag", "health, topic=work", "--forecaster", "Ann")
    run("add", "Rain?", "20%", "--tag", "topic=sky")
    for options in (["--search", "ship"], ["--tag", "health"], ["--forecaster", "ann"]):
        shown = run("list", *options)
        assert "health, topic=work  Ships?" in shown and "Rain" not in shown
    assert "No matching forecasts" in run("list", "--search", "snow")
    newest = run("list", "--limit", "1")
    assert "Rain?" in newest and "newest of 2" in newest


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_export_to_standard_output_and_import(run, filled, tmp_path, options):
    (tmp_path / "export").write_bytes(run("export", *options).encode())
    restored = run("import", tmp_path / "export", "--journal", tmp_path / "copy.db")
    assert filled.verify().head in restored


def test_text_cannot_steer_the_terminal(run):
    text = "a\x1b[2Jb"
    shown = run("add", text, f"{text}=0.5,b=0.5", "--id", text) + run("resolve", text, text)
    assert "\x1b" not in shown + run("list")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(run, command):
    assert f"brierly journal {command}" in " ".join(run(command, "--help").split())


def test_daily_commands_load_nothing_heavy():
    script = """
import sys
from brierly.cli.journal import app
for line in ["add Q 70% --id q --due 2030-01-01", "update q 0.5", "resolve q no", "list", "verify"]:
    app(line, result_action="return_value")
print({"numpy", "polars", "scipy"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "set()"
