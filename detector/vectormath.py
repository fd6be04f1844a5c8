"""Elementary functions without branches or library calls, so that loops over them vectorise."""

import math

import numpy as np

from detector.compiling import kernel

_LN2 = math.log(2.0)
_ONE_BITS = 0x3FF0000000000000
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_MANTISSA = (1 << 52) - 1


@kernel
def larger(a: float, b: float) -> float:
    """`max` as one instruction: the built-in also orders NaNs."""
    return a if a > b else b


@kernel
def smaller(a: float, b: float) -> float:
    """`min` as one instruction."""
    return a if a < b else b


@kernel
def log(x: float) -> float:
    """The logarithm of a positive, normal number, to a relative error of 1e-10."""
    # x = m 2^e with m in [0.707, 1.414), and log m = 2 atanh(s) with s = (m - 1) / (m + 1).
    bits = np.float64(x).view(np.int64) + (_ONE_BITS - _SQRT_HALF_BITS)
    e = (bits >> 52) - 1023
    m = np.int64((bits & _MANTISSA) + _SQRT_HALF_BITS).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    z = s * s
    series = 2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9 + z * (2 / 11)))))
    return float(np.int32(e) * _LN2 + s * series)


@kernel
def exp(x: float) -> float:
    """The exponential, to a relative error of 1e-9. Arguments below -300 count as -300.

    The floor keeps products of probabilities clear of subnormal numbers, which are slow.
    """
    # exp x = 2^k exp r with |r| <= ln(2) / 2.
    x = larger(x, -300.0)
    k = np.rint(x * (1.0 / _LN2))
    r = x - k * _LN2
    q = r * r
    low = 1.0 + r + q * (1 / 2 + r * (1 / 6))
    high = 1 / 24 + r * (1 / 120) + q * (1 / 720 + r * (1 / 5040) + q * (1 / 40320))
    power = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
    return float((low + q * q * high) * power)


@kernel
def student(miss: float, width: float, alpha: float) -> tuple[float, float]:
    """Student's t density with 2 alpha degrees of freedom, as `factor * exp(exponent)`.

    `width` is the squared scale times the degrees of freedom, and `miss` the distance from the
    centre. The density is G (pi width)^-1/2 (1 + miss^2 / width)^-(alpha + 1/2).
    """
    # G = Gamma(alpha + 1/2) / Gamma(alpha). Four steps of the recurrence move the argument to
    # where G^2 = x + 1/(32 x) - 9/(2048 x^3) + 153/(65536 x^5), with x = alpha + 4 - 1/4.
    u = alpha * (alpha + 3.0)
    v = u + alpha + 1.75
    above, below = u * (u + 2.0), v * (v + 2.0)
    x = alpha + 3.75
    xx = x * x
    series = ((xx + 1 / 32) * xx - 9 / 2048) * xx + 153 / 65536
    precision = 1.0 / width
    squared = (above * above * series) / (below * below * xx * xx * x * math.pi)
    return math.sqrt(squared * precision), -(alpha + 0.5) * log(1.0 + miss * miss * precision)
