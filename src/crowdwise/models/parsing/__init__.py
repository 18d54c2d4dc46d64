"""Reading a label or a number out of a reply. Where there are two readings, the answer is None."""

from crowdwise.models.parsing.labels import LabelReader
from crowdwise.models.parsing.numbers import read_probability, read_score
from crowdwise.models.parsing.statements import is_refusal, read_reply

__all__ = ["LabelReader", "is_refusal", "read_probability", "read_reply", "read_score"]
