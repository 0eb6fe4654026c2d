"""Vega-Lite data as SVG, with no browser and no network."""

import sys

import vl_convert

from brierly.errors import InputError
from brierly.present.charts.drawing import CONFIG, Spec, label

# The JavaScript engine that draws reserves this much address space, and aborts the process if not.
_RESERVED_GB = 64


def check_address_space() -> None:
    if sys.platform == "linux":
        import resource

        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < 1.25 * _RESERVED_GB * 2**30:
            raise InputError(
                f"Charts cannot be drawn under this limit on virtual memory: their engine reserves "
                f"{_RESERVED_GB} GB, though it uses little. Lift it with: ulimit -v unlimited",
                code="no_charts",
            )


def svg_of(spec: Spec) -> str:
    check_address_space()
    return vl_convert.vegalite_to_svg({"config": CONFIG} | spec, allowed_base_urls=[])


def fitted(panel: Spec, width: int) -> Spec:
    """The panel at this width in all, labels included."""
    layers = [layer | {"data": _shortened(layer["data"], width // 16)} for layer in panel["layer"]]
    autosize = {"type": "fit-x", "contains": "padding"}
    return panel | {"layer": layers, "width": width, "autosize": autosize}


def _shortened(data: Spec, longest: int) -> Spec:
    rows = (
        row | {"text": label(row["text"], longest)} if "text" in row else row
        for row in data["values"]
    )
    return {"values": list(rows)}
