"""Taking the decoration off a written answer."""

from __future__ import annotations

import re
import unicodedata

_SYMBOLS = str.maketrans(
    {
        **dict.fromkeys("−–—", "-"),
        **dict.fromkeys("×·⋅", "*"),
        "÷": "/",
        "⁄": "/",
        "√": r"\sqrt ",
        "π": r"\pi ",
        "∞": r"\infty ",
        "±": r"\pm ",
        "≤": r"\le ",
        "≥": r"\ge ",
        "∪": r"\cup ",
        "∈": r"\in ",
        "∅": r"\{\}",
    }
)
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴-⁹]+")
_WRAPPER = re.compile(
    r"\\(text(?:bf|it|rm|normal)?|mbox|mathrm|math(?:bf|it|sf)|boldsymbol|operatorname|boxed|vec)"
    r"\s*\{([^{}]*)\}"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\\\", ";"),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|textstyle)(?![a-zA-Z])|\\displaystyle", ""),
        (r"\{,\}|,\\!\s*|(?<=\d)\\,(?=\d{3}\b)", ","),
        (r"\\[,;:! ]|\\q?quad|~", " "),
        (r"\\[()\[\]]|\\?\$|[€£]|\*\*(?=\s*$)|^\s*\*\*|`", ""),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[dt]binom", r"\\binom"),
        (r"\*\*", "^"),
        (r"\\cdot(?!s)|\\times", "*"),
        (r"\\div", "/"),
        (r"\\%", "%"),
        (r"\^\s*\{\s*\\circ\s*\}|\^\s*\\circ|\\degree", "°"),
        (r"\\leq(?:slant)?|<=", r"\\le "),
        (r"\\geq(?:slant)?|>=", r"\\ge "),
        (r"\\emptyset|\\varnothing", r"\\{\\}"),
        (r"\\[lr]?vert", "|"),
        (r"\\[lr]angle", lambda found: "(" if found[0][1] == "l" else ")"),
        (r"\s+", " "),
    )
]


def undecorated(answer: str) -> str:
    """Without fonts, spacing, delimiters, currency signs and a closing full stop."""
    text = _SUPERSCRIPTS.sub(lambda found: f"^{{{found[0]}}}", answer)
    text = re.sub("[¼-¾⅐-⅞]", lambda found: f" {found[0]}", text)
    text = unicodedata.normalize("NFKC", text).translate(_SYMBOLS)
    for _ in range(3):
        text = _WRAPPER.sub(_unwrapped, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip().removesuffix(".").strip()


def _unwrapped(found: re.Match[str]) -> str:
    is_words = found[1].startswith(("text", "mbox"))
    return f" {found[2]}" if is_words else found[2]


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """The parts between matches of the pattern `separator` that no bracket encloses."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(rf"(?P<cut>{separator})|[(\[{{]|[)\]}}]", text):
        if found["cut"] is None:
            depth += 1 if found[0] in "([{" else -1
        elif depth == 0:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]
