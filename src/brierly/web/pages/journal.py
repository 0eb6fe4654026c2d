"""The journal's list: adding a forecast, searching, and resolving in one click."""

import codecs
import io
import re
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.journal import Journal, finding, values
from brierly.journal.entry import FORECAST, JournalEntry
from brierly.journal.overview import MOST_NAMES, Overview
from brierly.journal.question import Question, find, probability_of
from brierly.journal.records import State
from brierly.journal.store import indexed
from brierly.present import journal as words
from brierly.web.answers import download, form_page, see
from brierly.web.forms import Field, Form
from brierly.web.jobs import long_job
from brierly.web.pages.forecaster import NAME, Me, name_in, remembering
from brierly.web.site import Here, Sent, Typed, once
from brierly.web.turns import brief_read, brief_write
from brierly.web.workers import in_worker

router = APIRouter()
_MOST_QUESTIONS, _FEWEST_QUESTIONS = 50, 10
# A page reads every entry of its questions, so busy questions come fewer to a page.
_ENTRIES_A_PAGE = 2_000
_CHANCE = "70% or 0.7. With several outcomes: win=50%, draw=30%, loss=20%"
NOTE = Field("note", "Note", "Your reasons, or anything else to keep with it.", flag="--note")
DUE = Field("due", "Due", "When you should know. Optional.", "date", flag="--due")
TAGS = Field("tags", "Tags", "To group by later: topic=work, urgent", "lines", flag="--tag")
_ADDING = (
    Field("question", "What might happen?", "Word it so that the answer will be plain."),
    Field("prob", "Your chance", _CHANCE),
    *(DUE, TAGS, NAME, NOTE),
)


@frozen
class ListView:
    """Which part of the list is shown. It is passed along, so that every page leads back to it."""

    state: Literal["", "open", "overdue", "resolved"] = ""
    search: str = ""
    by: str = ""
    tag: str = ""
    start: int = 0

    def query(self, **changes: Any) -> dict[str, Any]:
        return asdict(replace(self, **changes))

    def wanted(self) -> finding.Filter:
        name, _, value = self.tag.partition("=")
        tags = {name: value} if self.tag else {}
        return finding.Filter(self.state or "open", self.search.strip(), self.by, tags)


async def _view(
    state: Literal["", "open", "overdue", "resolved"] = "",
    search: str = "",
    by: str = "",
    tag: str = "",
    start: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> ListView:
    return ListView(state, search, by, tag, start)


Viewing = Annotated[ListView, Depends(_view)]


@router.get("/journal")
@brief_read
def listing(
    site: Here, form: Typed, view: Viewing, me: Me, id: str = "", done: int = 0
) -> Response:
    wanted = view.wanted()
    with indexed(site.settings.journal.path) as store:
        overview, changed = Overview.of(store), find(store, id)
        counts: dict[State | None, int] = {
            state: finding.matches(store, replace(wanted, state=state))
            for state in overview.counts
            # Among a search's many matches, the overdue ones take long to count.
            if state in ("open", "resolved", wanted.state) or not wanted.narrows
        }
        if wanted.narrows and not view.state and counts["resolved"] and not counts["open"]:
            wanted = replace(wanted, state="resolved")
        size = _ENTRIES_A_PAGE * overview.questions // max(overview.entries, 1)
        size = min(max(size, _FEWEST_QUESTIONS), _MOST_QUESTIONS)
        total = counts[wanted.state]
        total = min(total, finding.MOST_MATCHES) if wanted.narrows else total
        # Resolving the only question of the last page leaves that page empty.
        view = replace(view, start=min(view.start, max(total - 1, 0) // size * size))
        rows = [
            _row(one, view.by or me)
            for one in finding.most_pressing(store, wanted, view.start, size)
        ]
        notice = notice_of(changed, done)
    return form_page(
        "journal",
        form=form.add(*_ADDING),
        me=me,
        view=view,
        wanted=wanted,
        overview=overview,
        tags=_tag_choices(overview),
        counts=counts,
        most_matches=finding.MOST_MATCHES,
        total=total,
        size=size,
        rows=rows,
        notice=notice,
        changed=id,
    )


def _row(question: Question, name: str) -> dict[str, Any]:
    """With this person's forecast or, if there is only one forecaster, with theirs."""
    names, is_own = question.forecasters(), bool(question.by(name))
    return {
        "latest": question.latest(name if is_own else names[0]),
        "is_own": is_own,
        "forecasters": len(names),
        "tags": words.tags(question.tags()),
        "outcomes": values.answers(question.categories),
    }


def _tag_choices(overview: Overview) -> list[tuple[str, str]]:
    """A tag with more values than a menu can hold is found by searching."""
    return [
        (f"{tag}={value}", words.tags({tag: value})[0])
        for tag, each in sorted(overview.tags.items())
        if len(each) <= MOST_NAMES
        for value in each
    ]


def notice_of(question: Question | None, number: int) -> str | None:
    """What entry `number` did. It comes from the journal, so no link can put words on a page."""
    entry: JournalEntry | None = dict(question.entries).get(number) if question else None
    if question is None or entry is None:
        return None
    about = quoted(question.text or question.id)
    if entry.kind != FORECAST:
        return f"{about} is resolved: {entry.outcome}." if entry.outcome else f"Corrected {about}."
    chance, others = words.chance(probability_of(entry)), len(question.forecasts) - 1
    said = f"Recorded {chance} on {about} for {entry.forecaster}."
    if others and question.by(entry.forecaster)[0][1] == number:
        said += f" You have joined {others:,} other forecaster{'s' if others > 1 else ''} on it."
    return said + words.weightless(question.latest(entry.forecaster))


def tags_in(typed: str) -> dict[str, str]:
    """In a field that takes several, every comma ends one."""
    return values.tag_values(re.split("[,;]", typed))


@router.post("/journal")
@brief_write
@once
def add(site: Here, sent: Sent, view: Viewing, me: Me) -> Response:
    journal, form = site.settings.journal, Form(sent.values).add(*_ADDING)
    try:
        details = form.keywords(["due", "note"])
        details["tags"] = tags_in(form.text("tags"))
        name = name_in(form, me, journal)
        made = journal.add(form.text("question"), form.text("prob"), forecaster=name, **details)
    except InputError as error:
        return site.refused(form.refuse(error), "/journal", **view.query())
    return remembering(see("/journal", id=made.id, done=made.entry), made.forecaster)


@router.get("/journal/export")
@long_job
def export(site: Here) -> Response:
    return download(in_worker(partial(_exported, site.settings.journal)), "journal.csv", "text/csv")


def _exported(journal: Journal) -> bytes:
    journal.export(written := io.BytesIO())
    return codecs.BOM_UTF8 + written.getvalue()  # By which Excel knows UTF-8.
