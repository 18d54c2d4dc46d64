"""L-BFGS for smooth convex losses. Importing SciPy's would take longer than most whole fits."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from crowdwise.core.arrays import Floats


def minimise(
    loss_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    *,
    tolerance: float = 1e-4,
    most_steps: int = 300,
) -> Floats:
    """The point where no entry of the gradient exceeds `tolerance`."""
    point = start
    loss, gradient = loss_and_gradient(point)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=10)
    for _ in range(most_steps):
        if np.abs(gradient).max() < tolerance:
            break
        step = -_divided_by_curvature(gradient, history)
        for _ in range(40):
            new_loss, new_gradient = loss_and_gradient(point + step)
            if new_loss <= loss + 1e-4 * (gradient @ step):
                break
            step /= 2
        else:
            break  # Rounding now hides any further gain.
        if step @ (new_gradient - gradient) > 0:
            history.append((step, new_gradient - gradient))
        point, loss, gradient = point + step, new_loss, new_gradient
    return point


def _divided_by_curvature(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion, over recent steps and the change in gradient that each made."""
    direction, amounts = gradient.copy(), []
    for step, change in reversed(history):
        amounts.append(step @ direction / (step @ change))
        direction -= amounts[-1] * change
    if history:
        step, change = history[-1]
        direction *= step @ change / (change @ change)
    for (step, change), amount in zip(history, reversed(amounts), strict=True):
        direction += (amount - change @ direction / (step @ change)) * step
    return direction
