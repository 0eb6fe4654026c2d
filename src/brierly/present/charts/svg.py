"""Vega-Lite data as SVG, with no browser and no network."""

import vl_convert

from brierly.present.charts.drawing import CONFIG, Spec, label


def svg_of(spec: Spec) -> str:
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
