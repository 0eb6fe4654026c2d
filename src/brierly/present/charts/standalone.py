"""A drawing as one Altair chart."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import altair

from brierly.errors import InputError, quoted
from brierly.present import words
from brierly.present.charts.drawing import (
    CONFIG,
    MUTED,
    SMALL,
    Drawing,
    LegendLine,
    Spec,
    dots,
    hidden,
    line,
    marks,
    panel,
)
from brierly.present.charts.svg import check_address_space, svg_of
from brierly.writing import new_file

_FORMATS = ("svg", "png", "pdf", "html", "json")


class Chart(altair.VConcatChart):
    """Altair's own display and HTML load scripts from the network. These do not."""

    def _repr_mimebundle_(self, *args: Any, **kwds: Any) -> Any:
        return {"image/svg+xml": svg_of(self.to_dict()), "text/plain": str(self.description)}

    def to_html(self, *args: Any, **kwds: Any) -> str:
        kwds["inline"] = True
        check_address_space()
        return super().to_html(*args, **kwds)

    def save(self, fp: Any, format: Any = None, *args: Any, **kwds: Any) -> None:
        is_open = hasattr(fp, "write")
        path = Path(str(getattr(fp, "name", "") if is_open else fp))
        format = (format or path.suffix.removeprefix(".")).lower()
        if format not in _FORMATS:
            raise InputError(
                f"Cannot tell what to write to {quoted(path)}. "
                "End it in .svg, .png, .pdf or .html.",
                code="bad_suffix",
            )
        kwds["inline"] = format == "html"
        if format != "json":
            check_address_space()
        if is_open:
            super().save(fp, format, *args, **kwds)
            return
        drawn = io.BytesIO() if format in ("png", "pdf") else io.StringIO()
        super().save(drawn, format, *args, **kwds)
        with new_file(path) as file:
            content = drawn.getvalue()
            file.write(content.encode() if isinstance(content, str) else content)


def standalone(drawing: Drawing, subject: str) -> Chart:
    count = len(drawing.panels)
    columns = min(count, 3 if count in (5, 6, 9) else 4) if drawing.width == SMALL else 1
    parts = [{"concat": list(drawing.panels), "columns": columns, "spacing": 24}]
    parts += [_legend(drawing.keys)] if drawing.keys else []
    caption = drawing.caption + words.more(count, drawing.of, "panels")
    width = (drawing.width + 90) * columns // 6
    lines = [*textwrap.wrap(subject, width), *textwrap.wrap(caption, width)]
    title = {"text": drawing.title, "subtitle": lines, "subtitleColor": MUTED, "fontSize": 16}
    unset = {"data": altair.Undefined, "params": altair.Undefined}
    return Chart(
        vconcat=[altair.NonNormalizedSpec(**unset, **part) for part in parts],  # type: ignore[no-untyped-call]
        title=title | {"frame": "bounds", "offset": 16, "subtitlePadding": 6},
        description=f"{drawing.title}. {drawing.summary}",
        config=CONFIG,
        padding=14,
    )


def _legend(keys: Sequence[LegendLine]) -> Spec:
    layers = []
    for y, key in enumerate(keys):
        sample = {
            "line": line([(0, y), (24, y)], key.colour, key.dash),
            "dot": dots([{"x": 12, "y": y}], 80, color=key.colour),
            "area": marks("rule", [{"x": 0, "x2": 24, "y": y}], color=key.colour, strokeWidth=11),
            "tick": line([(12, y - 0.35), (12, y + 0.35)], key.colour),
        }[key.shape]
        layers += [sample, marks("text", [{"x": 32, "y": y, "text": key.label}], align="left")]
    return panel(layers, hidden(0, SMALL), hidden(len(keys) - 0.5, -0.5), SMALL, 18 * len(keys))
