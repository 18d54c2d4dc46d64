"""Finding the part of a reply that states its answer."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from crowdwise.models.messages import Reply, Stop

T = TypeVar("T")

_FIELDS = (
    "answer|label|class|category|classification|sentiment|choice|verdict|score|rating|"
    "probability|forecast|prediction|result"
)
_TAG = re.compile(rf"<({_FIELDS})>([^<]{{0,500}}(?:<[^/<][^<]{{0,100}})?)</\1>", re.IGNORECASE)
_BOX = re.compile(r"\\boxed\{(?:\\text\w{0,4}\{)?([^{}]{1,200})\}")
_JSON_FIELD = re.compile(
    rf"""["'](?:final[ _]?)?(?:{_FIELDS})["']\s*:\s*"""
    r"""("(?:[^"\\]|\\.){0,500}"|'[^']{0,500}'|[\w.+-]{1,50}(?=\s*[,}]))""",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"\b(?:(final|overall) )?({_FIELDS})(?: is\b ?:?| ?[:=])\s*(?=([^\n]{{1,300}}))", re.IGNORECASE
)
_SECOND_THOUGHT = re.compile(
    r"(?:^|[.!?…\n]|--|—)\s{0,4}(?:(?:but|no|hmm|oh),? )?"
    r"(?:wait|actually|correction|scratch that|on (?:second thoughts?|reflection)|"
    r"I(?:'ve| have)? changed? my (?:mind|answer))\b",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(r"```\w*|\*\*|(?<!\w)__|__(?!\w)|`|^#+ |^> ", re.MULTILINE)
_REFUSAL = re.compile(
    r"\W{0,4}(?:(?:I'm|I am) (?:\w+ )?sorry|I apologi[sz]e|sorry|unfortunately|"
    r"as an AI[^.,]{0,30})?"
    r"[,.]? ?(?:but )?I(?: can't| cannot| can not| won't| will not| must decline| refuse|"
    r"(?:'m| am) (?:not able|unable))\b",
    re.IGNORECASE,
)
_LONGEST_REPLY = 100_000


@dataclass(frozen=True)
class _Statement:
    text: str
    end: int
    firmness: int
    """2 for a tag, a box, a JSON field or a final answer; 1 for a heading such as "Label:"."""
    is_closed: bool = True


def is_refusal(reply: Reply) -> bool:
    return reply.stop is Stop.REFUSAL or bool(_REFUSAL.match(_plain(reply.visible_text)))


def read_reply(reply: Reply, read: Callable[[str], T | None]) -> T | None:
    """What `read` makes of the reply's last and firmest statement, or else of all of it."""
    if reply.stop in (Stop.REFUSAL, Stop.OTHER):
        return None
    text = _plain(reply.visible_text)
    statements = list(_statements(text))
    if reply.stop is Stop.LENGTH:
        # "0.7" may have been on its way to "0.75", and an argument to its opposite.
        statements = [found for found in statements if found.is_closed]
    if not statements and (reply.stop is Stop.LENGTH or is_refusal(reply)):
        return None
    last = max(statements, key=lambda found: (found.firmness, found.end), default=None)
    doubts = list(_SECOND_THOUGHT.finditer(text, last.end if last else 0))
    if doubts and reply.stop is Stop.LENGTH:
        return None
    if doubts and (last or doubts[-1].start()):
        return read(text[doubts[-1].end() :])
    if last is None:
        return read(text)
    value = read(last.text)
    return read(text) if value is None and last.firmness < 2 else value


def _plain(text: str) -> str:
    return _EMPHASIS.sub("", text[-_LONGEST_REPLY:]).replace("’", "'").replace("\\%", "%")


def _statements(text: str) -> Iterator[_Statement]:
    for tag in _TAG.finditer(text):
        yield _Statement(tag[2], tag.end(), 2)
    for box in _BOX.finditer(text):
        yield _Statement(box[1], box.end(), 2)
    fields = list(_JSON_FIELD.finditer(text))
    # In {"label": "spam", "score": 0.9}, the first field is the answer.
    for before, field in zip([None, *fields], fields, strict=False):
        if before is None or "}" in text[before.end() : field.start()]:
            yield _Statement(_unquoted(field[1]), field.end(), 2)
    for heading in _HEADING.finditer(text):
        is_final = bool(heading[1]) or heading[2].lower() == "answer"
        is_closed = heading.end(3) < len(text)
        yield _Statement(heading[3], heading.start(3), 1 + is_final, is_closed)


def _unquoted(value: str) -> str:
    try:
        return str(json.loads(value)) if value.startswith('"') else value.strip("'")
    except ValueError:
        return value.strip('"')
