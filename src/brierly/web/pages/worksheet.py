"""The worksheet as a form: load a plan, save one, or audit a file against it."""

from base64 import b64decode, b64encode
from dataclasses import replace

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from brierly.errors import InputError
from brierly.options import Options
from brierly.plan import Plan
from brierly.plan.tables import TABLES
from brierly.plan.text import TO_FILL_IN
from brierly.web.answers import download, page, see
from brierly.web.asking import ALLOWED, VERBS, opened
from brierly.web.forms import Field, Form, Values, as_typed, field_of, sections_of
from brierly.web.jobs import long_job
from brierly.web.pages.files import result_of
from brierly.web.roles import READING
from brierly.web.site import Here, Posted, Sent, Site
from brierly.web.uploads import Kept, Run

router = APIRouter()
_OPTIONS = {k: one for k, one in (TABLES["options"] | TABLES["audit"]).items() if k in ALLOWED}
_KEYS = TABLES["worksheet"] | _OPTIONS
_PROSE = {*TO_FILL_IN, "counts"}
_FILES = (
    Field("plan", "A saved plan", "Loading it replaces what is in the form.", "file"),
    Field("data", "The forecasts", "CSV, Excel (xlsx), Parquet or JSON.", "file"),
    Field(
        "training",
        "The training data (optional)",
        "What the model was fitted on, to check for overlap. It is matched on --id.",
        "file",
        flag="--training",
    ),
)


def _form(values: Values) -> Form:
    fields = (field_of(name, one) for name, one in _KEYS.items())
    wide = (replace(one, control="prose") if one.name in _PROSE else one for one in fields)
    return Form(values).add(*wide, *_FILES)


def _page(form: Form, kept: Kept | None, loaded: str | None = None) -> Response:
    return page(
        "worksheet",
        form=form,
        kept=kept,
        loaded=loaded,
        declarations=TO_FILL_IN,
        checks=[name for name in TABLES["worksheet"] if name not in TO_FILL_IN],
        sections=sections_of(_OPTIONS),
    )


@router.get("/worksheet")
def worksheet(site: Here, file: str = "", run: str = "") -> Response:
    if not file:
        return _page(_form(Values()), None)
    kept = site.uploads.get(file)
    earlier = kept.run(run)
    if earlier.plan:
        return _page(_form(Values(earlier.typed)), kept)
    checked = VERBS[earlier.verb].options_class.of(earlier.options).as_keywords()
    return _page(_form(as_typed(checked, _KEYS)), kept)


@router.post("/worksheet")
@long_job
def act(site: Here, sent: Sent) -> Response:
    form, kept = _form(sent.values), _kept(site, sent)
    try:
        if form.text("action") == "load":
            return _load(sent, kept, _header(form, kept))
        plan = _plan(form, _header(form, kept))
        if form.text("action") != "audit":
            return download(plan.text, "plan.toml", "application/toml")
        if kept is None:
            raise InputError("Choose the file of forecasts to audit.", option="data")
        run = Run("audit", {}, form.values, plan, with_training=kept.training is not None)
        return see(kept.add(run, result_of(kept, run)))
    except InputError as error:
        return _page(form.refuse(error), kept)


def _kept(site: Site, sent: Posted) -> Kept | None:
    """The files are kept at once, so that a slip in the form does not mean choosing them again."""
    try:
        data = sent.files.get("data")
        kept = site.uploads.keep(data) if data else site.uploads.get(sent.values.get("file", ""))
    except HTTPException:
        return None
    if training := sent.files.get("training"):
        # Earlier results keep the training data that they were made with.
        kept = site.uploads.keep(kept.file) if kept.training else kept
        kept.training = training
    return kept


def _header(form: Form, kept: Kept | None) -> tuple[str, ...]:
    """It tells a column such as "won or lost" from an expression. The audit reports a bad file."""
    try:
        return opened(kept.file, Options.of(form.keywords(READING))).columns if kept else ()
    except InputError:
        return ()


def _load(sent: Posted, kept: Kept | None, header: tuple[str, ...]) -> Response:
    if (file := sent.files.get("plan")) is None:
        raise InputError("Choose a plan's file first.", option="plan")
    try:
        plan = Plan.parse(file.content, file.name, columns=header)
    except InputError as error:
        raise InputError(str(error), option="plan") from None
    values = as_typed(plan.values, _KEYS)
    values.update(original=b64encode(file.content).decode(), original_name=file.name)
    return _page(_form(values), kept, plan.name)


def _plan(form: Form, header: tuple[str, ...]) -> Plan:
    """A loaded plan that was not changed keeps its exact text, and so its digest."""
    keywords = form.keywords(_KEYS)
    if form.text("original"):
        try:
            text = b64decode(form.text("original"))
        except ValueError:
            raise InputError("The loaded plan was damaged. Load it again.", option="plan") from None
        original = Plan.parse(text, form.text("original_name"), columns=header)
        if _form(as_typed(original.values, _KEYS)).keywords(_KEYS) == keywords:
            return original
    for key in ("outcome", "where"):
        try:
            Plan.of({key: keywords.get(key)}, columns=header)
        except InputError as error:
            raise InputError(str(error), option=key) from None
    return Plan.of(keywords, columns=header)
