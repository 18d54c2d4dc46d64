"""Taking the decoration off a written answer."""

from __future__ import annotations

import re
import unicodedata

_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "θ": "theta", "λ": "lambda", "ω": "omega"}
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
        "≠": r"\ne ",
        "≈": r"\approx ",
        "∛": r"\sqrt[3]",
        "∪": r"\cup ",
        "∈": r"\in ",
        "∅": r"\{\}",
        **{letter: f"\\{name} " for letter, name in _GREEK.items()},
    }
)
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴-⁹]+")
_WRAPPER = re.compile(
    r"\\(text(?:bf|it|rm|normal)?|mbox|math(?:rm|bf|it|sf)|boldsymbol|operatorname|boxed|"
    r"vec|underline)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\\\", ";"),
        (r"\\(?:text)?color\{\w+\}|\\(?:begin|end)\{(?:align|equation)\w*\*?\}|\\angle", ""),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|textstyle)(?![a-zA-Z])|\\displaystyle", ""),
        (r"\{,\}|,\\!\s*|(?<=\d)\\,(?=\d{3}\b)", ","),
        (r"^[1-9]\d{0,2}(?: \d00)? 000(?: \d{3})*\b", lambda found: found[0].replace(" ", "")),
        (r"\\[,;:! ]|\\q?quad|~", " "),
        (r"\\[()\[\]]|\\?\$|[€£¥₹]|^(?:USD|Rs\.?) ?(?=\d)|\*\*(?=\s*$)|^\s*\*\*|`", ""),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[dt]binom", r"\\binom"),
        (r"\*\*", "^"),
        (r"\\cdot(?!s)|\\times|(?<=\d) ?x ?(?=10\^)", "*"),
        (r"\{([^{}]+)\\over(?![a-z])([^{}]+)\}", r"\\frac{\1}{\2}"),
        (r"\{([^{}]+)\\choose([^{}]+)\}", r"\\binom{\1}{\2}"),
        (r"\\bar(?=\{\d)", r"\\overline"),
        (r"\\Omega", "Ω"),
        (r"\\div", "/"),
        (r"\\%", "%"),
        (r"\^\s*\{\s*\\circ\s*\}|\^\s*\\circ|\\degree", "°"),
        (r"\\leq(?:slant)?|<=", r"\\le "),
        (r"\\geq(?:slant)?|>=", r"\\ge "),
        (r"\\neq|(?<= )!=", r"\\ne "),
        (r"\\[lg]t(?![a-z])", lambda found: "<" if found[0][1] == "l" else ">"),
        (r"\\[lr]brace", lambda found: r"\{" if found[0][1] == "l" else r"\}"),
        (r"(?<![\w\\])[iI]nf(?:inity)?\b", r"\\infty"),
        (r"\\emptyset|\\varnothing", r"\\{\\}"),
        (r"\\[lr]?vert", "|"),
        (r"\\[lr]angle", lambda found: "(" if found[0][1] == "l" else ")"),
        (r"\s+", " "),
    )
]


def undecorated(answer: str) -> str:
    """Without fonts, spacing, delimiters, currency signs and a closing full stop."""
    text = _SUPERSCRIPTS.sub(lambda found: f"^{{{found[0]}}}", answer)
    text = re.sub(r"(?<=\d)[₀-₉]+", lambda found: f"_{{{found[0]}}}", text)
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
