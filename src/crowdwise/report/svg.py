"""Turning Matplotlib's SVG into a fragment that takes its colours from the page."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

# Charts are drawn in these stand-ins, each of which becomes the CSS variable of its name. One
# drawing then serves light mode, dark mode and print.
COLOURS = {
    name: f"#0000{number:02x}"
    for number, name in enumerate(
        ("ink", "muted", "rule", "paper", "main", "warning", "second", "third"), start=1
    )
}
_VARIABLES = {stand_in: f"var(--{name})" for name, stand_in in COLOURS.items()}
_STAND_IN = re.compile("|".join(_VARIABLES))
_FONT = re.compile(r"font-family:[^;]*;?")


def inline_svg(document: str, description: str, tooltips: Mapping[str, Sequence[str]]) -> str:
    """`tooltips` has a name for each point of the group with that id."""
    root = ElementTree.fromstring(document)
    for element in root.iter():
        element.tag = _local(element.tag)
        element.attrib = {_local(name): value for name, value in element.attrib.items()}
        if style := element.get("style"):
            themed = _STAND_IN.sub(lambda found: _VARIABLES[found[0]], _FONT.sub("", style))
            element.set("style", themed)
    for parent in list(root.iter()):
        # Matplotlib's style sheet would apply to the whole page.
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    for group in root.iter("g"):
        names = tooltips.get(group.attrib.pop("id", ""), ())
        for point, name in zip(list(group.iter("use")), names, strict=False):
            ElementTree.SubElement(point, "title").text = name
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return ElementTree.tostring(root, encoding="unicode")


def _local(name: str) -> str:
    return name.rpartition("}")[2]
