"""Vega-Lite data as SVG, with no browser and no network."""

import vl_convert

from brierly.present.charts.drawing import CONFIG, Spec


def svg_of(spec: Spec) -> str:
    return vl_convert.vegalite_to_svg({"config": CONFIG} | spec, allowed_base_urls=[])


def fitted(panel: Spec, width: int) -> Spec:
    """The panel at this width in all, labels included."""
    return panel | {"width": width, "autosize": {"type": "fit-x", "contains": "padding"}}
