"""The journal: add, update, resolve, and see what is overdue."""

import io
import secrets
from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response

from brierly.errors import InputError, quoted
from brierly.journal import Forecast, Journal
from brierly.journal.entry import NO, YES
from brierly.present import journal as words
from brierly.web.answers import download, page, see
from brierly.web.forms import Field, Form
from brierly.web.site import Here, Sent, Typed, once

router = APIRouter()
_PER_PAGE = 50
_CHANCE = "70% or 0.7. With several outcomes: win=50%, draw=30%, loss=20%"
_NOTE = Field("note", "Note", "Your reasons, or anything else to keep with it.", flag="--note")
_WHO = Field(
    "forecaster", "Forecaster", "If several people keep this journal.", flag="--forecaster"
)
_ADDING = (
    Field("question", "What might happen?", "Word it so that the answer will be plain."),
    Field("prob", "Your chance", _CHANCE),
    Field("due", "Due", "When you should know. Optional.", "date", flag="--due"),
    Field("tags", "Tags", "To group by later, as topic=work. One a line.", "lines", flag="--tag"),
    _WHO,
    _NOTE,
)
_CHANGING = (
    Field("prob", "New chance", "The earlier one counts for the time that it stood."),
    _WHO,
    _NOTE,
    Field("outcome", "What happened?"),
    Field("reason", "Reason", "It is kept, with the first outcome.", flag="--reason"),
)
_SHOWN = {"update": ("prob", "forecaster", "note"), "correct": ("outcome", "reason")}


@router.get("/journal")
def listing(
    site: Here,
    form: Typed,
    state: Literal["open", "overdue", "resolved"] = "open",
    start: Annotated[int, Query(ge=0)] = 0,
    done: str = "",
    id: str = "",
) -> Response:
    return _listing(site.settings.journal, form, state, start, done, id)


def _listing(
    journal: Journal, form: Form, state: str = "open", start: int = 0, done: str = "", id: str = ""
) -> Response:
    forecasts = journal.list()
    counts = Counter[str](one.state for one in forecasts)
    counts["open"] += counts["overdue"]
    if state == "resolved":
        wanted = [one for one in forecasts if one.state == state]
        wanted.sort(key=lambda one: one.resolved or "", reverse=True)
    else:
        wanted = [one for one in forecasts if one.state in (state, "overdue")]
        wanted.sort(key=lambda one: (one.due is None, one.due or "", -one.entry))
    return page(
        "journal",
        form=form.add(*_ADDING),
        state=state,
        counts=counts,
        forecasts=wanted[start : start + _PER_PAGE],
        start=start,
        per_page=_PER_PAGE,
        several=len({one.forecaster for one in forecasts}) > 1,
        notice=_notice(done, [one for one in forecasts if one.id == id]),
        new_id=secrets.token_hex(5),
    )


def _notice(done: str, forecasts: list[Forecast]) -> str | None:
    """From what the journal holds, so that no link can put words on the page."""
    if not forecasts or not done:
        return None
    last = max(forecasts, key=lambda one: one.entry)
    if last.outcome:
        return f"{quoted(last.question)} is resolved: {words.outcome(last)}."
    return f"Recorded {words.chance(last.prob)} on {quoted(last.question)}."


@router.post("/journal")
def add(site: Here, sent: Sent) -> Response:
    journal, form = site.settings.journal, Form(sent.values).add(*_ADDING)
    question, id = form.text("question").strip(), form.text("id")
    details = form.keywords(["due", "tags", "forecaster", "note"])
    try:
        id = journal.add(question, form.text("prob"), id=id, **details).id
    except InputError as error:
        # The form carries its own id, so a second click on the button adds nothing.
        if not any(one.question == question for one in journal.history(id)):
            about = "question" if "question" in str(error)[:20].lower() else "prob"
            about = "tags" if " tag" in str(error)[:40].lower() else about
            return site.refused(form.refuse(error, otherwise=about), "/journal")
    return see("/journal", done=1, id=id)


@router.get("/journal/question")
def question(site: Here, form: Typed, id: str) -> Response:
    return _question(site.settings.journal, id, form.add(*_CHANGING))


@router.post("/journal/question")
@once
def change(site: Here, sent: Sent, id: str) -> Response:
    journal, form = site.settings.journal, Form(sent.values).add(*_CHANGING)
    action, outcome = form.text("action"), form.text("outcome")
    shown = _SHOWN.get(action, ("outcome",))
    try:
        if action == "update":
            journal.update(id, form.text("prob"), **form.keywords(["forecaster", "note"]))
        elif not outcome:
            raise InputError("Choose what happened.", option="outcome")
        elif action == "correct":
            journal.correct(id, outcome, reason=form.text("reason"))
        else:
            journal.resolve(id, outcome)
    except InputError as error:
        return site.refused(form.refuse(error, shown, shown[0]), "/journal/question", id=id)
    return see("/journal", done=1, id=id)


def _question(journal: Journal, id: str, form: Form) -> Response:
    history = journal.history(id)
    if not history:
        raise HTTPException(404, f"The journal has no question with the id {quoted(id)}.")
    first = history[0]
    if first.outcome and form.fault in _SHOWN["update"]:
        form.fault = None  # It was resolved meanwhile, so those fields are gone.
    return page(
        "question",
        form=form,
        question=first,
        outcomes=list(first.prob) if isinstance(first.prob, dict) else [YES, NO],
        history=history[::-1][:_PER_PAGE],
        total=len(history),
    )


@router.get("/journal/export")
def export(site: Here) -> Response:
    site.settings.journal.export(written := io.BytesIO())
    return download(written.getvalue(), "journal.csv", "text/csv")
