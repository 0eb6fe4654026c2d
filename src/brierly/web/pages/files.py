"""From an uploaded file, by way of its columns, to a result."""

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from brierly.errors import InputError
from brierly.options import Options
from brierly.results.base import Result
from brierly.sources import Upload
from brierly.web import roles
from brierly.web.answers import link, page, see
from brierly.web.asking import VERBS, ask, opened
from brierly.web.forms import Field, Form, Values
from brierly.web.glance import Glance
from brierly.web.jobs import long_job
from brierly.web.pages.results import shown
from brierly.web.site import Here, Sent, Site, sent_by
from brierly.web.uploads import Kept, Run

router = APIRouter()
_START = (
    Field("file", "Your file", "CSV, Excel (xlsx), Parquet or JSON, with a header row.", "file"),
    Field("pasted", "Cells from a spreadsheet", "Include the header row.", "prose"),
)


@router.get("/")
def start(site: Here, removed: bool = False) -> Response:
    return _start_page(site, Form(Values()), removed=removed)


def _start_page(
    site: Site, form: Form, status: int | None = None, removed: bool = False
) -> Response:
    return page("start", status, form=form.add(*_START), settings=site.settings, removed=removed)


@router.post("/files")
async def upload(request: Request, site: Here) -> Response:
    form = Form(Values()).add(*_START)
    try:
        sent = await sent_by(request)
    except HTTPException as error:
        return _start_page(
            site, form.refuse(InputError(error.detail, option="file")), error.status_code
        )
    file = sent.files.get("file")
    if file is None and (pasted := sent.values.get("pasted", "")).strip():
        file = Upload("pasted.txt", pasted.encode())
    if file is None:
        return _start_page(site, form.refuse(InputError("Choose a file first.", option="file")))
    return see(site.uploads.keep(file).path)


@router.get("/files/{key}")
@long_job
def columns(site: Here, key: str, run: str = "") -> Response:
    kept = site.uploads.get(key)
    return _columns(kept, Values(kept.run(run).typed if run else ()), go=False)


@router.post("/files/{key}")
@long_job
def choose(site: Here, sent: Sent, key: str) -> Response:
    return _columns(site.uploads.get(key), sent.values, go="refresh" not in sent.values)


def _columns(kept: Kept, values: Values, go: bool) -> Response:
    form = roles.reading_form(Form(values))
    around = {"form": form, "kept": kept, "layout": roles, "verbs": VERBS}
    try:
        glance = Glance.of(opened(kept.file, Options.of(form.keywords(roles.READING))))
        height = glance.height
    except InputError as error:
        form.refuse(error)
        return page("columns", roles=None, **around)
    # Read in another way, the file may have other columns than those that were chosen.
    header = str(hash(glance.columns))
    if guessed := values.get("header") != header:
        values.update(glance.guesses())
    chosen = roles.Roles(form, glance)
    if go and not guessed:
        try:
            run = Run(chosen.verb, chosen.keywords(), values)
            return see(kept.add(run, result_of(kept, run)))
        except InputError as error:
            form.refuse(error, chosen.shown)
    values["header"] = header
    return page("columns", roles=chosen, glance=glance, height=height, guessed=guessed, **around)


def result_of(kept: Kept, run: Run) -> Result:
    if (latest := kept.latest) and latest[0] is run:
        return latest[1]
    training = kept.training if run.with_training else None
    return ask(run.verb, kept.file, run.options, run.plan, training)


@router.post("/files/{key}/remove")
def remove(site: Here, key: str) -> Response:
    site.uploads.remove(key)
    return see("/", removed=1)


@router.get("/files/{key}/{name}")
@long_job
def result(request: Request, site: Here, key: str, name: str) -> Response:
    kept = site.uploads.get(key)
    run = kept.run(name)
    found = result_of(kept, run)
    kept.latest = run, found
    worksheet = link("/worksheet", file=key, run=name)
    return shown(
        found,
        request.query_params,
        kept.file.name,
        f"{kept.path}/{name}",
        section="worksheet" if run.plan else "files",
        kept=kept,
        back=worksheet if run.plan else link(kept.path, run=name),
        worksheet=None if run.plan else worksheet,
    )
