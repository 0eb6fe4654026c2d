"""What may be appended, one entry at a time. Each rule refuses, or completes the entry."""

import os

from brierly.errors import InputError, listed, quoted
from brierly.journal import times, values
from brierly.journal.entry import DEFAULT_FORECASTER, VOID, YES, Entry
from brierly.journal.question import Question, find
from brierly.journal.store import Store

# No vowels, so no words, and nothing that looks like something else.
_ID_LETTERS = "bcdfghjkmnpqrstvwxz"


def new_id(store: Store) -> str:
    """A short unused id. It is random, so that a slip of the finger names no other question."""
    length = 4
    while True:
        id = "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(length))
        if find(store, id) is None:
            return id
        length += 1


def first_forecast(question: Question | None, entry: Entry) -> Entry:
    """A new question, or another forecaster's first word on the same one."""
    if question is None:
        return entry
    if entry.question != question.text or entry.forecaster in question.forecasts:
        _check_open(question)
        raise InputError(
            f"The id {quoted(question.id)} is taken by {quoted(question.text or question.id)}. "
            "Choose another --id, or change that forecast with `brierly journal update`."
        )
    return update(question, entry)


def update(question: Question, entry: Entry) -> Entry:
    _check_open(question)
    if values.category_set(entry.categories) != values.category_set(question.categories):
        names = listed(map(quoted, values.answers(question.categories)))
        wanted = f"a probability for each of {names}" if question.categories else "one probability"
        raise InputError(f"The question {quoted(question.id)} takes {wanted}.")
    if entry.forecaster:
        return entry
    if len(question.forecasts) == 1:
        return entry._replace(forecaster=next(iter(question.forecasts)))
    if DEFAULT_FORECASTER in question.forecasts:
        return entry._replace(forecaster=DEFAULT_FORECASTER)
    raise InputError(
        f"The question {quoted(question.id)} has forecasts by "
        f"{listed(map(quoted, question.forecasts))}. Say whose this is with --forecaster."
    )


def resolution(question: Question, entry: Entry) -> Entry:
    if question.outcome:
        raise InputError(
            f"The question {quoted(question.id)} is already resolved as "
            f"{quoted(question.outcome)}. If that was a mistake, record a correction: "
            '`brierly journal correct ID OUTCOME --reason "…"`.'
        )
    # A backdated outcome would turn a forecast late, and so take it out of the score.
    if entry.time and times.last_moment(entry.time) <= question.last_issued():
        raise InputError(
            f"--at {entry.time} is not after the last forecast on {quoted(question.id)}, issued "
            f"{question.last_issued()}. Give a later time, or leave out --at."
        )
    outcome = values.outcome(entry.outcome, question.categories)
    return entry._replace(outcome=outcome, claimed=YES if entry.time else "")


def correction(question: Question, entry: Entry) -> Entry:
    """Details may change only before the outcome; after it, only the outcome, and not to void."""
    id = quoted(question.id)
    details = entry.question or entry.due or entry.tags
    if not entry.note:
        raise InputError("A correction needs a --reason, which is kept with it.")
    if not (details or entry.outcome):
        raise InputError("Say what to correct: an outcome, --question, --due or --tag.")
    if details and question.outcome:
        raise InputError(
            f"The question {id} is resolved, so its wording, due date and tags are final. "
            "Only its outcome can be corrected."
        )
    if not entry.outcome:
        return entry
    if not question.outcome:
        raise InputError(f"The question {id} has no outcome yet. Use `brierly journal resolve`.")
    outcome = values.outcome(entry.outcome, question.categories)
    if outcome == question.outcome:
        raise InputError(f"The outcome of {id} is {quoted(outcome)} already. Nothing to correct.")
    if outcome == VOID:
        raise InputError(
            f"The question {id} has an outcome, and voiding it now would take its score out of "
            "the record. It can only be corrected to another outcome."
        )
    return entry._replace(outcome=outcome)


def _check_open(question: Question) -> None:
    if question.outcome:
        raise InputError(
            f"The question {quoted(question.id)} is resolved as {quoted(question.outcome)}, so it "
            "takes no more forecasts. Add a new question instead."
        )
