"""Finding the final answer in a reply: boxed, tagged, announced, or the end of plain prose."""

from __future__ import annotations

import re
from functools import lru_cache

# An answer comes at the end, and this bounds the time that any pattern can take.
_TAIL = 4000
_LONGEST_BARE = 60

_THOUGHT = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_TAG = re.compile(r"<answer>((?:(?!<answer>).)*?)(?:</answer>|$)", re.IGNORECASE | re.DOTALL)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BETWEEN_BOXES = re.compile(r"(?:[\s,$]|\\[()\[\]]|\\text\{|\}|\\quad|and|or)*")
_CODE = re.compile(r"```[ \t]*(\w*)[ \t]*\n(.*?)```", re.DOTALL)
_ANNOUNCED = re.compile(
    r"(?:\banswer(?: to [^\n.]{0,40}?)?(?:\*\*)?\s*(?:is(?! not\b)\b|would be\b|[:=])"
    r"|^####(?= *[-$\d]))[\s:*]*",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(
    r"(?<![A-Z])[.!](?:\s|$)|(?<=[A-Z])\.(?:\s+(?=[A-Z][a-z ])|$)|\n|\s\(?(?:because|since)\b"
    r"|,? (?:as|which|not|having|but|so|though)\s"
)
_PICKED = re.compile(
    r"(?i:\b(?:pick|choose|chose|select|go(?:ing)? with|(?:option|choice) is)[\s:*]+(?:option )?)"
    r"\(?([A-J])\b(?!')"
    r"|\(?\b([A-J])\)? is (?:the )?(?:correct|right|best|answer)"
)
_OPTION = re.compile(
    r"(?i:option |choice )?(?:\(([A-Ja-j])\)|([A-J])(?:[):]|\.(?! ?[A-Z]\.)|$))(?=\s|$)"
)
_ANOTHER_OPTION = re.compile(r"\s*(?:,|and|or|&)\s*\(?[A-J]\b")
_MATHS = re.compile(r"\$\$(.+?)\$\$|\$(?!\d[\d,.]* [a-z])([^$\n]+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]")
_NUMBER = r"(?<![\w.^/])-?\$?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:/\d+)?%?(?![\w^])"
_NUMBERS = re.compile(rf"{_NUMBER}(?:(?:,? (?:and|or) |, ){_NUMBER})*(?: [mb]illion)?")
_PREPOSITION = re.compile(r"\b(?:in|for|after|on|per|with|from|within) $", re.IGNORECASE)
_WORD = re.compile(r"(?<![\\\w{])[A-Za-z]{2,}\b(?![{(])")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|be|gets?|equals?|so|therefore|thus)\b", re.I)


@lru_cache(maxsize=4096)
def final_answer(reply: str) -> str | None:
    """The answer as it was written. A bare answer comes back as it is; None if there is none."""
    text = _THOUGHT.split(reply)[-1].strip()
    if re.fullmatch(r"```[^`]*```", text):
        return text
    tail = text[-_TAIL:]
    tagged = [found.strip() for found in _TAG.findall(tail) if found.strip() not in ("", "and")]
    if tagged:
        return _boxed(tagged[-1]) or _from_statement(tagged[-1]) or tagged[-1]
    tail = re.sub("(?i)</?answer>", "", tail).strip()
    if boxed := _boxed(tail):
        return boxed
    if (stated := _stated(tail)) is None and (code := last_code_block(text)):
        return fenced(code)
    return stated or _from_prose(tail)


def last_code_block(text: str) -> str | None:
    """The last fenced block that defines something, or else the last one."""
    blocks = [code for _, code in _CODE.findall(text) if code.strip()]
    defining = [code for code in blocks if re.search(r"^(?:def|class) ", code, re.MULTILINE)]
    return (defining or blocks)[-1].strip("\n") if blocks else None


def fenced(code: str) -> str:
    return f"```\n{code}\n```"


def _boxed(text: str) -> str | None:
    """The last box, with any that stand in a list with it."""
    contents: list[str] = []
    end = 0
    for box in _BOX.finditer(text):
        if box.start() < end or (close := closing_brace(text, box.end())) is None:
            continue
        if not _BETWEEN_BOXES.fullmatch(text, end, box.start()):
            contents = []
        contents.append(text[box.end() : close].strip())
        end = close + 1
    return ", ".join(dict.fromkeys(filter(None, contents))) or None


def closing_brace(text: str, start: int) -> int | None:
    """Where the group that is open at `start` ends."""
    depth = 1
    for brace in re.compile(r"\\.|[{}]").finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    return None


def _stated(text: str) -> str | None:
    """What follows the last "the answer is", or the last option picked, whichever comes later."""
    statements = [(found.end(), found[1] or found[2]) for found in _PICKED.finditer(text)]
    statements += [(found.end(), "") for found in _ANNOUNCED.finditer(text)]
    for position, option in sorted(statements, reverse=True):
        rest = text[position:]
        if option and not _ANOTHER_OPTION.match(rest.removeprefix(")")):
            return option
        if not option and (said := _SENTENCE_END.split(rest, maxsplit=1)[0].strip("*, ")):
            return _from_statement(said) or said
    return None


def _from_statement(text: str) -> str | None:
    """The answer within a few words that are known to hold one."""
    text = text.replace("**", "").strip()
    if _ANNOUNCED.search(text) or _PICKED.search(text):
        return _stated(text)
    return _from_prose(text, is_sentence=True)


def _from_prose(text: str, *, is_sentence: bool = False) -> str | None:
    text = text.replace("**", "").strip()
    if (option := _OPTION.match(text)) and "\n" not in text:
        return text if _ANOTHER_OPTION.match(text, option.end()) else option[1] or option[2]
    words = len(_WORD.findall(text))
    is_sentence |= len(text) > _LONGEST_BARE or text.endswith(".") or bool(_VERB.search(text))
    if "\n" not in text and (words <= 2 or not is_sentence):
        return text or None
    for sentence in reversed(re.split(r"(?<=[.!?])\s+|\n", text)[-2:]):
        if maths := list(_MATHS.finditer(sentence)):
            return next(filter(None, maths[-1].groups())).rpartition("=")[2].strip() or None
        if numbers := list(_NUMBERS.finditer(sentence)):
            # In "she will be 25 in 8 years", the last number only sets the scene.
            stated = [n for n in numbers if not _PREPOSITION.search(sentence[: n.start()][-8:])]
            return (stated or numbers)[-1][0]
    return text
