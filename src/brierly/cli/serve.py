"""`brierly serve`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from brierly.cli import JOURNAL_HELP
from brierly.extras import require
from brierly.journal import Journal
from brierly.web.settings import ServerSettings

app = App(
    name="serve",
    help="""The same in a browser, and over HTTP.

It listens on this computer only, unless you give it another `--host` and a token.

Example: `brierly serve --journal forecasts.db`
""",
    help_format="markdown",
    version_flags=[],
    default_parameter=Parameter(negative=()),
)


@app.default
def serve(
    *,
    journal: Annotated[Path | None, Parameter(help=JOURNAL_HELP)] = None,
    host: Annotated[
        str, Parameter(help="The address to listen on. Any but loopback needs a token.")
    ] = ServerSettings.host,
    port: Annotated[int, Parameter(help="The port; 0 takes any free one.")] = ServerSettings.port,
    token: Annotated[
        str | None,
        Parameter(
            help="The secret that every client must give. Other users can see a command's "
            "options, so prefer the variable.",
            env_var="BRIERLY_TOKEN",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Parameter(help="A name under which clients reach the server. Needs a token. Repeats."),
    ] = None,
    max_upload: Annotated[
        int, Parameter(help="The largest upload, in MB.")
    ] = ServerSettings.upload_mb,
) -> None:
    settings = ServerSettings(
        journal=Journal(journal),
        host=host,
        port=port,
        token=token,
        allowed_hosts=tuple(allow_host or ()),
        upload_mb=max_upload,
    )
    require("python_multipart", "web")
    require("brierly.web.server", "web").serve(settings)
