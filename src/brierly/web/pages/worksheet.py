"""The worksheet as a form: load a plan, save one, or audit a file against it."""

from base64 import b64decode, b64encode
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from brierly.errors import InputError
from brierly.options import Options
from brierly.plan import Plan
from brierly.plan.runnable import check_runnable
from brierly.plan.tables import TABLES
from brierly.plan.text import TO_FILL_IN
from brierly.sources import Upload
from brierly.web.answers import download, form_page, see
from brierly.web.asking import VERBS, opened
from brierly.web.forms import Field, Form, Values, as_typed, field_of, sections_of
from brierly.web.jobs import long_job
from brierly.web.kept import Kept, KeptRun, new_key
from brierly.web.pages.files import FILE
from brierly.web.pages.runs import run_page
from brierly.web.roles import READING
from brierly.web.site import Here, Key, Sent

router = APIRouter()
_AUDIT = VERBS["audit"]
_OPTIONS = {k: one for k, one in (TABLES["options"] | TABLES["audit"]).items() if one.remote}
_KEYS = TABLES["worksheet"] | _OPTIONS
_PROSE = {*TO_FILL_IN, "counts"}
_PLAN = Field("plan", "A saved plan", "Loading it replaces what is in the form.", "file")
_FILES = (
    replace(FILE, label="The forecasts"),
    *(field_of(name, one) for name, one in _AUDIT.uploads.items()),
)


def _with_fields(form: Form) -> Form:
    fields = (field_of(name, one) for name, one in _KEYS.items())
    wide = (replace(one, control="prose") if one.name in _PROSE else one for one in fields)
    return form.add(*wide, _PLAN, *_FILES)


@router.get("/worksheet")
def begin(site: Here, file: str = "", run: str = "") -> Response:
    """Each worksheet has an address of its own, to which Back leads."""
    key = new_key()
    if earlier := site.forms.get(file).runs.get(run):
        kept = site.forms.keep(key)
        kept.take(
            {one.name: earlier.files[one.name] for one in _FILES if one.name in earlier.files}
        )
        kept.put(
            as_typed(VERBS[earlier.verb].options_class.of(earlier.options).as_keywords(), _KEYS)
        )
    return see(f"/worksheet/{key}")


@router.get("/worksheet/{key}")
def worksheet(site: Here, key: Key, run: str = "") -> Response:
    kept = site.forms.get(key)
    earlier = kept.runs.get(run)
    form = _with_fields(Form(Values(earlier.typed)) if earlier else kept.form.copy())
    if kept.error and not earlier:
        form.refuse(kept.error)
    return form_page(
        "worksheet",
        form=form,
        kept=kept,
        path=f"/worksheet/{key}",
        files=[one.name for one in _FILES],
        declarations=TO_FILL_IN,
        checks=[name for name in TABLES["worksheet"] if name not in TO_FILL_IN],
        sections=sections_of(_OPTIONS),
    )


@router.post("/worksheet/{key}")
@long_job
def act(site: Here, sent: Sent, key: Key) -> Response:
    kept, path, files = site.forms.keep(key), f"/worksheet/{key}", dict(sent.files)
    form, action = _with_fields(Form(Values(sent.values))), sent.values.get("action")
    saved = files.pop("plan", None)
    kept.take(files)
    kept.files.pop(form.values.pop("remove", ""), None)
    try:
        header = _header(form, kept)
        if saved:
            _load(form, saved, header, keeps_changes=action != "load")
        elif action == "load":
            raise InputError("Choose a plan's file first.", option="plan")
        if action in ("save", "audit"):
            plan = _plan(form, header)
        if action == "audit" and "file" not in kept.files:
            raise InputError("Choose the file of forecasts to audit.", option="file")
    except InputError as error:
        kept.put(form.values, error)
        return see(path)
    kept.put(form.values)
    if action == "audit":
        anchors = {name: name for name in form.fields}
        run = KeptRun("audit", {}, form.values, dict(kept.files), plan, anchors)
        return see(f"{path}/{kept.add(run)}")
    return see(f"{path}/plan.toml" if action == "save" else path)


@router.get("/worksheet/{key}/plan.toml")
def save(site: Here, key: Key) -> Response:
    if not (kept := site.forms.get(key)).form.values:
        return see(f"/worksheet/{key}")
    form = _with_fields(kept.form.copy())
    return download(_plan(form, _header(form, kept)).text, "plan.toml", "application/toml")


@router.get("/worksheet/{key}/{name}")
@long_job
def result(request: Request, site: Here, key: Key, name: str) -> Response:
    kept, path = site.forms.get(key), f"/worksheet/{key}"
    return run_page(request, kept, name, path, section="worksheet", plan=None)


def _header(form: Form, kept: Kept) -> tuple[str, ...]:
    """It tells a column such as "won or lost" from an expression. The audit reports a bad file."""
    try:
        return opened(kept.files["file"], Options.of(form.keywords(READING))).columns
    except (InputError, KeyError):
        return ()


def _load(form: Form, file: Upload, header: tuple[str, ...], keeps_changes: bool) -> None:
    """A plan that is chosen counts whichever button is pressed, under what was typed beside it."""
    try:
        plan = Plan.parse(file.content, file.name, columns=header)
    except InputError as error:
        raise InputError(str(error), option="plan") from None
    values, before = as_typed(plan.values, _KEYS), _as_loaded(_original(form, header))
    for name, typed in form.keywords(_KEYS).items() if keeps_changes else ():
        if typed != before.get(name):
            values.setlist(name, form.values.getlist(name))
    values.update(original=b64encode(file.content).decode(), original_name=file.name)
    form.values = values


def _original(form: Form, header: tuple[str, ...]) -> Plan | None:
    """The loaded plan's text travels with the page, so that it outlasts a restart."""
    if not form.text("original"):
        return None
    try:
        return Plan.parse(
            b64decode(form.text("original")), form.text("original_name"), columns=header
        )
    except InputError as error:
        raise InputError(str(error), option="plan") from None
    except ValueError:
        raise InputError("The loaded plan was damaged. Load it again.", option="plan") from None


def _as_loaded(plan: Plan | None) -> dict[str, object]:
    return _with_fields(Form(as_typed(plan.values if plan else {}, _KEYS))).keywords(_KEYS)


def _plan(form: Form, header: tuple[str, ...]) -> Plan:
    """A loaded plan that was not changed keeps its exact text, and so its digest."""
    keywords, original = form.keywords(_KEYS), _original(form, header)
    if original and _as_loaded(original) == keywords:
        return original
    plan = Plan.of(keywords, columns=header)
    check_runnable(plan)
    return replace(plan, name="the worksheet", is_saved=False, changed_from=original)
