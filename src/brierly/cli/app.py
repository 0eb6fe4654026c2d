"""The commands. Each loads only when it is run."""

from collections.abc import Sequence
from importlib import import_module

from cyclopts import App

from brierly.version import __version__

_COMMANDS = {
    "score": "How good are these forecasts, and why?",
    "compare": "Is A better than B on the same events?",
    "rank": "Who is best, when people answered different questions?",
    "audit": "Can this evaluation be trusted?",
    "plan": "Draft the worksheet that fixes an evaluation in advance.",
    "recalibrate": "Does a correction fitted on earlier data help on later data?",
    "monitor": "Has quality changed, and where?",
    "journal": "Record forecasts before the outcome, and resolve them later.",
    "serve": "The same in a browser, and over HTTP.",
}


def app_for(words: Sequence[str]) -> App:
    """Only the command that is named is real. The others are there to be listed and suggested."""
    command = next((word for word in words if not word.startswith("-")), None)
    app = App(
        name="brierly",
        help="Score, compare, audit and monitor probability forecasts.\n\n"
        "Example: `brierly score forecasts.csv`",
        help_format="markdown",
        version=__version__,
    )
    for place, (name, question) in enumerate(_COMMANDS.items()):
        if name == command:
            found = import_module(f"brierly.cli.{name}").app
            app.command(found if isinstance(found, App) else found(words))
        else:
            app.command(App(name=name, help=question, sort_key=place))
    return app
