"""Where a chain of reasoning can be cut."""

from __future__ import annotations

import re

from crowdwise.models.messages import Reply

_BOUNDARIES = (r"\n\s*\n", r"\n", r"(?<=[^\d\s][.!?]) +|(?<=\d\d[.!?]) +")
_FEWEST_STEPS = 3
_ANSWER = re.compile(r"<answer>|\\boxed|\banswer(?: is\b|\**:)|```", re.IGNORECASE)
_STILL_TO_COME = re.compile(r"(?:<answer>|\banswer(?: is)?)[\s:*]*$", re.IGNORECASE)


def step_ends(chain: str) -> list[int]:
    """After each paragraph; in a chain with few, each line or sentence. None shows the answer."""
    limit = answer.start() if (answer := _ANSWER.search(chain)) else len(chain.rstrip()) - 1
    ends: list[int] = []
    for boundary in _BOUNDARIES:
        found = (
            m.start() if boundary.startswith("(") else m.end() for m in re.finditer(boundary, chain)
        )
        ends = sorted({*ends, *(end for end in found if end <= limit and chain[:end].strip())})
        if len(ends) >= _FEWEST_STEPS - 1:
            break
    return ends


def cut_after(chain: str, start: int, share: float) -> str | None:
    """The chain up to the step that ends nearest to this share of what follows `start`."""
    wanted = start + share * (len(chain) - start)
    ends = [end for end in step_ends(chain) if chain[start:end].strip()]
    return chain[: min(ends, key=lambda end: abs(end - wanted))] if ends else None


def states_an_answer(chain: str) -> bool:
    """A whole one: not a thought, half a program, or a heading with nothing under it."""
    chain = Reply(chain).visible_text
    is_open = chain.count("```") % 2 or _STILL_TO_COME.search(chain[-100:])
    return not is_open and _ANSWER.search(chain) is not None
