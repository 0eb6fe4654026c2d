"""One question: forecasting on it, resolving it, correcting it, and its whole history."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response

from brierly.errors import InputError
from brierly.journal import Journal, values
from brierly.journal.overview import Overview
from brierly.journal.question import Question, find
from brierly.journal.store import indexed
from brierly.present import journal as words
from brierly.present.history import events
from brierly.web.answers import form_page, see
from brierly.web.forms import Field, Form
from brierly.web.pages.forecaster import NAME, Me, name_in, remembering
from brierly.web.pages.journal import DUE, NOTE, TAGS, Viewing, notice_of, tags_in
from brierly.web.site import Here, Sent, Typed, once
from brierly.web.turns import brief_read, brief_write

router = APIRouter()
_EVENTS_A_PAGE = 100
# More categories than this are typed in one line.
_MOST_CHANCE_FIELDS = 30
_DETAILS = ("question", "due", "tags")
_FIELDS = (
    Field("question", "Wording", flag="--question"),
    Field("outcome", "What happened?"),
    Field("reason", "Reason", "It is kept in the history.", flag="--reason"),
    *(TAGS, NAME, NOTE),
)
# The journal's own messages name commands, and ids that no page shows.
_IN_OUR_WORDS = {
    "question_closed": "Your forecast was not recorded: the question was resolved meanwhile.",
    "already_resolved": "Someone has given it another outcome meanwhile. You can correct it here.",
    "details_final": "It was resolved meanwhile, so its wording, due date and tags are final.",
    "no_correction": "Nothing has changed. Edit the wording, the due date or the tags.",
    "no_reason": "Say why. The reason is kept with the correction.",
    "not_resolved": "It has no outcome yet.",
}


@router.get("/journal/question")
@brief_read
def show(
    site: Here,
    form: Typed,
    view: Viewing,
    me: Me,
    id: str,
    done: int = 0,
    older: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    with indexed(site.settings.journal.path) as store:
        question, overview = _found(find(store, id)), Overview.of(store)
        standing, history = question.standing(), events(question, older, _EVENTS_A_PAGE)
    own = question.latest(me) if question.by(me) else None
    form.add(*_fields(question))
    shown = _details(question) | {f"was_{name}": text for name, text in _details(question).items()}
    if own and isinstance(own.prob, dict):
        chances = {label.lower(): words.chance(each) for label, each in own.prob.items()}
        shown |= {name: chances[label.lower()] for name, label in _chances(question).items()}
    form.values.update({name: text for name, text in shown.items() if name not in form.values})
    return form_page(
        "question",
        form=form,
        view=view,
        me=me,
        overview=overview,
        question=standing[0],
        tags=words.tags(question.tags()),
        own=own,
        standing=standing,
        chances=list(_chances(question)),
        outcomes=values.answers(question.categories),
        notice=notice_of(question, done),
        history=history,
        older=older,
        size=_EVENTS_A_PAGE,
        total=len(question.entries),
    )


@router.post("/journal/question")
@brief_write
@once
def change(site: Here, sent: Sent, view: Viewing, me: Me, id: str) -> Response:
    journal = site.settings.journal
    question = _read(journal, id)
    form, here = Form(sent.values).add(*_fields(question)), {"id": id, **view.query()}
    action, outcome = form.text("action"), form.text("outcome")
    try:
        if action == "update":
            name, note = name_in(form, me, journal), form.text("note")
            made = journal.update(id, _typed_chance(question, form), forecaster=name, note=note)
            return remembering(see("/journal/question", **here, done=made.entry), made.forecaster)
        if action == "amend":
            journal.correct(id, reason=form.text("reason"), by=me, **_amendments(form))
        elif not outcome:
            raise InputError("Choose what happened.", option="outcome")
        elif action == "correct":
            journal.correct(id, outcome, reason=form.text("reason"), by=me)
        elif outcome != question.outcome:  # Two people may report the same news.
            journal.resolve(id, outcome, by=me)
    except InputError as error:
        return site.refused(_refusing(form, error, question), "/journal/question", **here)
    path = "/journal/question" if action in ("amend", "correct") else "/journal"
    return see(path, **here, done=_read(journal, id).entries[-1][0])


def _read(journal: Journal, id: str) -> Question:
    with indexed(journal.path) as store:
        return _found(find(store, id))


def _found(question: Question | None) -> Question:
    if question is None:
        raise HTTPException(404, "The journal has no such question.")
    return question


def _chances(question: Question) -> dict[str, str]:
    """The field for each category."""
    labels = values.answers(question.categories) if question.categories else []
    few = labels if len(labels) <= _MOST_CHANCE_FIELDS else []
    return {f"prob_{at}": label for at, label in enumerate(few)}


def _fields(question: Question) -> list[Field]:
    example = "As name=50%, with commas between." if question.categories else "70% or 0.7."
    # A browser's date field cannot hold a time of day.
    due = replace(DUE, help="", control="text" if "T" in question.due else "date")
    chances = [Field(name, label) for name, label in _chances(question).items()]
    return [Field("prob", "Your chance", example), due, *chances, *_FIELDS]


def _typed_chance(question: Question, form: Form) -> str | dict[str, str]:
    if not (fields := _chances(question)) or form.text("prob"):
        return form.text("prob")
    return {label: form.text(name) for name, label in fields.items()}


def _details(question: Question) -> dict[str, str]:
    return {
        "question": " ".join((question.text or question.id).splitlines()),
        "due": words.when(question.due),
        "tags": "\n".join(words.tags(question.tags())),
    }


def _amendments(form: Form) -> dict[str, Any]:
    """Only what was edited, so that a page left open undoes nobody's correction."""
    edited: dict[str, Any] = {
        name: typed
        for name in _DETAILS
        if (typed := form.text(name).strip()) != form.text(f"was_{name}").strip()
    }
    for name in {"question", "due"} & edited.keys():
        if not edited[name]:
            raise InputError("This can be changed, but not removed.", option=name)
    if "tags" in edited:
        before, after = map(tags_in, (form.text("was_tags"), edited["tags"]))
        wanted = dict.fromkeys(before, "") | after
        edited["tags"] = {tag: value for tag, value in wanted.items() if before.get(tag) != value}
    return edited


def _refusing(form: Form, error: InputError, question: Question) -> Form:
    form.refuse(error)
    form.error = _IN_OUR_WORDS.get(error.code, form.error)
    if form.fault == "prob":
        form.fault = next(iter(_chances(question)), "prob")
    if bool(question.outcome) != (form.text("action") == "correct"):
        form.fault = None  # The page no longer has that form.
    return form
