"""Which free-form answers are the same.

`extraction` finds the final answer in a reply, `meaning` reduces it to a key, and `groups` puts
equal keys together. Since no two answers are ever compared, order can't matter.
"""

from crowdwise.equivalence.extraction import final_answer
from crowdwise.equivalence.groups import representatives, same_as

__all__ = ["final_answer", "representatives", "same_as"]
