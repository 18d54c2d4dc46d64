"""Methods for free-form answers."""

from crowdwise.core.grid import Grid
from crowdwise.core.method import Method

METHODS: tuple[Method[Grid], ...] = ()
