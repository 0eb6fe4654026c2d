"""A page as HTML: a file of its own, a notebook's output, or part of the web app's pages."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.present import charts, words
from brierly.present.charts.drawing import SMALL, WIDE, Drawing
from brierly.present.charts.svg import fitted, svg_of
from brierly.present.page import Block, Figure, page_of
from brierly.results.base import Result

MOST_LINES = 50
_MOST_LINES_IN_NOTEBOOK = 20
# Drawing takes nearly all of a report's time, so its figures share this many panels.
_MOST_PANELS = 18
_DESK, _PHONE = 760, 350


@frozen(slots=True)
class Picture:
    """A figure as drawn. A `wide` one has two images of one panel: for a desk and for a phone."""

    drawing: Drawing
    layout: str
    images: Sequence[Markup]
    note: str


def html_of(result: Result, blocks: Iterable[Block] | None = None) -> str:
    """A whole file, which needs nothing else."""
    made = result.made
    source = next((path.name for path in made.inputs if str(path) == made.source), made.source)
    body = body_of(result, blocks)
    return _render("report.html", verb=result.verb, source=source, body=body, style=stylesheet())


def fragment(result: Result) -> str:
    """The page with its own styles, for a notebook."""
    body = body_of(result, page_of(result, _MOST_LINES_IN_NOTEBOOK), level=3)
    return _render("fragment.html", body=body, style=stylesheet())


def body_of(
    result: Result,
    blocks: Iterable[Block] | None = None,
    *,
    level: int = 1,
    terms: Mapping[str, Markup] | None = None,
) -> Markup:
    """The result's page, or these blocks, to put in an element of class `brierly`.

    The verdict is a heading of this `level`, and sections are one below. With `terms`, as
    `with_terms` takes them, the page is for a reader who has no command line.
    """
    page = page_of(result, MOST_LINES) if blocks is None else list(blocks)
    found = [_drawing(result, block) if isinstance(block, Figure) else block for block in page]
    found = _told_apart(page, found)
    share = _share([len(one.panels) for one in found if isinstance(one, Drawing)])
    shown = [_picture(one, share) if isinstance(one, Drawing) else one for one in found if one]
    said = partial(with_terms, terms=terms or {})
    return Markup(_render("blocks.html", blocks=shown, level=level, said=said, in_app=bool(terms)))


@cache
def stylesheet() -> Markup:
    """Every rule applies only within an element of class `brierly`."""
    return Markup((files(__package__) / "templates" / "report.css").read_text(encoding="utf-8"))


def _drawing(result: Result, figure: Figure) -> Drawing | None:
    try:
        return charts.draw(figure.of or result, figure.name, **figure.choices)
    except InputError:
        return None


def _told_apart(page: list[Block], drawn: list[Any]) -> list[Any]:
    """Charts that would share a title also say whose they are."""
    titles = Counter(one.title for one in drawn if isinstance(one, Drawing))
    return [
        replace(one, title=f"{one.title} ({block.choices['forecaster']})")
        if isinstance(block, Figure)
        and one
        and titles[one.title] > 1
        and "forecaster" in block.choices
        else one
        for block, one in zip(page, drawn, strict=True)
    ]


def _share(panels: Sequence[int]) -> int:
    """The most panels that one figure may have: at least a full row."""
    fitting = (n for n in range(12, 3, -1) if sum(min(n, each) for each in panels) <= _MOST_PANELS)
    return next(fitting, 3)


def _picture(drawing: Drawing, share: int) -> Picture:
    panels = drawing.panels[:share]
    note = words.more(len(panels), max(drawing.of, len(drawing.panels)), "panels")
    layout = {WIDE: "wide", SMALL: "multiples"}.get(drawing.width, "square")
    if layout == "wide":
        panels = [fitted(panel, width) for panel in panels for width in (_DESK, _PHONE)]
    # Vega escapes the text that it draws.
    return Picture(drawing, layout, [Markup(svg_of(panel)) for panel in panels], note)


def with_terms(text: str, terms: Mapping[str, Markup]) -> Markup:
    """The text with each of these phrases in its other form, and commands set off as code.

    What stands in quotes is the user's own, and stays as it is.
    """
    text = printable(text)
    present = sorted((phrase for phrase in terms if phrase in text), key=len, reverse=True)
    phrases = "".join(rf"|(?<![\w-]){re.escape(phrase)}(?![\w-])" for phrase in present)
    parts = re.split(rf'(`brierly [^`]+`|"[^"]*"{phrases})', text)
    for at in range(1, len(parts), 2):
        code = Markup("<code>{}</code>").format(parts[at].strip("`"))
        parts[at] = terms.get(parts[at], code if parts[at].startswith("`") else parts[at])
    return Markup().join(parts)


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def templates_of(package: str) -> Environment:
    """A package's templates, in which users' text is always escaped and printable."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )


@cache
def _templates() -> Environment:
    environment = templates_of("brierly.present")
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
