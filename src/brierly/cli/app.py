"""The commands. Each loads only when it is run."""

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


def app_for(command: str | None) -> App:
    """Only `command` is real. The others are there to be listed and suggested."""
    app = App(
        name="brierly",
        help="Score, compare, audit and monitor probability forecasts.\n\n"
        "Example: `brierly score forecasts.csv`",
        help_format="markdown",
        version=__version__,
    )
    for place, (name, question) in enumerate(_COMMANDS.items()):
        if name == command:
            app.command(f"brierly.cli.{name}:app", name=name)
        else:
            app.command(App(name=name, help=question, sort_key=place))
    return app
