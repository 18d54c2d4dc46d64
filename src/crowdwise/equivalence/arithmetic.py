"""Numbers that stay exact while they are rational, and that refuse to grow without bound."""

from __future__ import annotations

import math
import threading
from collections.abc import Hashable
from fractions import Fraction
from typing import Any

Number = Any
"""A `Fraction`, or one of mpmath's real or complex numbers."""

_MOST_BITS = 20_000
_WORKING_DIGITS, _KEPT_DIGITS = 80, 50
_local = threading.local()


class NotMaths(Exception):
    """This can't be worked out, or would take too long. It is then compared as text."""


def context() -> Any:
    """One for each thread, since mpmath changes a context's precision as it works."""
    if not hasattr(_local, "context"):
        import mpmath

        _local.context = mpmath.MPContext()
        _local.context.dps = _WORKING_DIGITS
    return _local.context


def inexact(number: Number) -> Number:
    if isinstance(number, Fraction):
        return context().mpf(number.numerator) / number.denominator
    return number


def combined(operator: str, left: Number, right: Number) -> Number:
    if not (isinstance(left, Fraction) and isinstance(right, Fraction)):
        left, right = inexact(left), inexact(right)
    if operator in "*/":
        return _bounded(left * right if operator == "*" else left / right)
    total = left + right if operator == "+" else left - right
    # What is left when equal inexact numbers cancel is rounding.
    if not isinstance(total, Fraction) and abs(total) < abs(left) * 10.0**-70:
        return Fraction(0)
    return _bounded(total)


def power(base: Number, exponent: Number) -> Number:
    if abs(exponent) > _MOST_BITS:
        raise NotMaths
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if exponent.denominator == 1:
            if _bits(base) * abs(exponent) > 2 * _MOST_BITS:
                raise NotMaths
            return _bounded(base**exponent.numerator)
        if base < 0 and exponent.denominator % 2:  # The real root, as at school.
            return (-1) ** (exponent.numerator % 2) * power(-base, exponent)
    return _bounded(context().power(inexact(base), inexact(exponent)))


def function(name: str, argument: Number) -> Number:
    if name not in ("ln", "log") and abs(argument) > _MOST_BITS:
        raise NotMaths
    value = getattr(context(), name.replace("arc", "a"))(inexact(argument))
    is_rounding = name in ("sin", "cos", "tan", "cot") and abs(value) < 10.0**-70 < abs(argument)
    return Fraction(0) if is_rounding else _bounded(value)


def factorial(number: Number) -> Fraction:
    if not isinstance(number, Fraction) or number.denominator != 1 or not 0 <= number <= 1500:
        raise NotMaths
    return Fraction(math.factorial(number.numerator))


def key_of(number: Number) -> Hashable:
    """Equal for equal numbers, however they were reached."""
    if isinstance(number, Fraction):
        return number
    size = abs(number)
    if context().isinf(size):
        return str(number)
    real, imaginary = (
        Fraction(0) if abs(part) <= size * 10.0**-70 else _real_key(part)
        for part in (number.real, number.imag)
    )
    return (real, imaginary) if imaginary else real


def _real_key(number: Number) -> Hashable:
    digits = context().nstr(number, _KEPT_DIGITS)
    if 1e-30 < abs(number) < 1e20:
        simple = Fraction(digits).limit_denominator(10**12)
        if abs(inexact(simple) - number) < abs(number) * 10.0**-65:
            return simple
    return str(digits)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _bounded(number: Number) -> Number:
    if isinstance(number, Fraction):
        is_wild = _bits(number) > _MOST_BITS
    else:
        is_wild = context().isnan(number) or _MOST_BITS < abs(context().mag(number)) < math.inf
    if is_wild:
        raise NotMaths
    return number
