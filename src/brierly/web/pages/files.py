"""From an uploaded file, by way of its columns, to a result."""

from dataclasses import replace
from typing import Any

import fastexcel
from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from brierly.errors import InputError
from brierly.options import Options
from brierly.sources import Upload
from brierly.web import roles
from brierly.web.answers import form_page, link, page, see
from brierly.web.asking import VERBS, opened, opened_truth
from brierly.web.forms import Field, Form, Values, menu_of
from brierly.web.glance import Glance, Rows
from brierly.web.jobs import long_job
from brierly.web.kept import Kept, KeptRun
from brierly.web.pages.runs import run_page
from brierly.web.site import Here, Key, Sent, Typed, sent_by

router = APIRouter()
FILE = Field("file", "Your file", "CSV, Excel (xlsx), Parquet or JSON, with a header row.", "file")
_PASTED = Field("pasted", "Cells from a spreadsheet", "Include the header row.", "prose")
_MOST_ROWS_AT_FAULT = 5


@router.get("/")
def start(site: Here, form: Typed, removed: bool = False) -> Response:
    return page("start", form=form.add(FILE, _PASTED), settings=site.settings, removed=removed)


@router.post("/files")
async def upload(request: Request, site: Here) -> Response:
    def refused(message: str) -> Response:
        return site.refused(Form(Values(), error=message, fault="file"), "/")

    try:
        sent = await sent_by(request)
    except HTTPException as error:
        return refused(error.detail)
    file = sent.files.get("file")
    if file is None and (pasted := sent.values.get("pasted", "")).strip():
        file = Upload("pasted.txt", pasted.encode())
    if file is None:
        return refused("Choose a file first.")
    kept = site.forms.keep()
    kept.take({"file": file})
    kept.put(Values(verb=sent.values.get("verb", "")))
    return see(f"/files/{kept.key}")


@router.get("/files/{key}")
@long_job
def columns(site: Here, key: Key, run: str = "") -> Response:
    kept = site.forms.get(key)
    earlier = kept.runs.get(run)
    form, error = (Form(Values(earlier.typed)), None) if earlier else (kept.form.copy(), kept.error)
    around = {"form": form, "kept": kept, "path": f"/files/{key}"}
    if "file" not in kept.files:
        form.add(FILE)
        return page("gone", 404, **around)
    try:
        glance = _glance(kept, form)
        around |= {"height": glance.height, "glance": glance}
    except InputError as unreadable:
        if unreadable.option == "sheet":
            _offer_sheets(form, kept.files["file"])
        form.refuse(unreadable)
        return form_page("columns", roles=None, layout=roles, **around)
    try:
        truth = _truth(kept, form)
    except InputError as unreadable:
        truth, error = None, unreadable
    chosen = roles.RoleMenus(form, glance, truth)
    _offer_sheets(form, kept.files["file"])
    if error:
        chosen.refuse(error)
    at_fault = _at_fault(error, glance, truth)
    return form_page(
        "columns", roles=chosen, layout=roles, verbs=VERBS, rows_at_fault=at_fault, **around
    )


def _glance(kept: Kept, form: Form) -> Glance:
    reading = Options.of(roles.reading_form(form).keywords(roles.READING))
    return Glance.of(opened(kept.files["file"], reading))


def _truth(kept: Kept, form: Form) -> Glance | None:
    if (file := kept.files.get("truth")) is None:
        return None
    try:
        return Glance.of(opened_truth(file, Options.of(form.keywords(roles.READING))))
    except InputError as error:
        raise InputError(str(error), option="truth") from None


def _at_fault(error: InputError | None, *files: Glance | None) -> tuple[Glance, Rows] | None:
    """The rows that the error names, if it is plain in which file they are."""
    if error is None or not error.rows:
        return None
    holding = [one for one in files if one and (error.column in one.columns or not error.column)]
    if len(holding) != 1:
        return None
    return holding[0], holding[0].rows(error.rows[:_MOST_ROWS_AT_FAULT])


def _offer_sheets(form: Form, file: Upload) -> None:
    """Only for a workbook that the reader has found whole and not too large."""
    if file.content.startswith(b"PK"):
        try:
            sheets = menu_of(fastexcel.read_excel(file.content).sheet_names)
        except fastexcel.FastExcelError:
            return
        form.add(replace(form.fields["sheet"], control="menu", choices=sheets, blank="Automatic"))


@router.post("/files/{key}")
@long_job
def choose(site: Here, sent: Sent, key: Key) -> Response:
    kept, values, path = site.forms.keep(key), Values(sent.values), f"/files/{key}"
    kept.take(sent.files)
    kept.files.pop(values.pop("remove", ""), None)
    is_partial = values.pop("partial", None) is not None
    if is_partial:
        # The page showed only some of the fields, so the others stay as they were.
        values = Values(kept.form.values)
        values.update(sent.values)
        del values["partial"]
    stays = values.pop("refresh", None) is not None or is_partial or "remove" in sent.values
    kept.put(values)
    if stays or "file" not in kept.files:
        return see(path)
    try:
        form = kept.form.copy()
        chosen = roles.RoleMenus(form, _glance(kept, form), _truth(kept, form))
        if chosen.has_guessed:
            return see(path)
        files = {name: kept.files[name] for name in ("file", *chosen.shown) if name in kept.files}
        run = KeptRun(chosen.verb, chosen.keywords(), form.values, files, anchors=chosen.anchors())
    except InputError as error:
        kept.put(values, error)
        return see(path)
    return see(f"{path}/{kept.add(run)}")


@router.post("/files/{key}/remove")
def remove(site: Here, key: Key) -> Response:
    site.forms.remove(key)
    return see("/", removed=1)


@router.get("/files/{key}/{name}")
@long_job
def result(request: Request, site: Here, key: Key, name: str) -> Response:
    around: dict[str, Any] = {"section": "files", "plan": link("/worksheet", file=key, run=name)}
    return run_page(request, site.forms.get(key), name, f"/files/{key}", **around)
