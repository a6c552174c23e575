"""The exponential function and its relatives, for kernels."""

import numpy as np

from sessiongraph.jit import kernel


@kernel
def exp_below_zero(x: np.float32) -> np.float32:
    """``exp`` for ``x <= 0`` in arithmetic that vectorises, which a call to libm does not.

    It stops falling at 2^-40: that is nothing beside the top score's weight, and it keeps denormal
    numbers, which are slow, out of the products.
    """
    exponent = x * np.float32(1.4426950408889634)
    exponent = np.float32(-40) if exponent < -40 else exponent
    whole = np.rint(exponent)
    rest = exponent - whole
    # The Taylor series of 2^rest, good to 2e-7 for |rest| <= 1/2.
    power = np.float32(1.5403530393381606e-4)
    power = power * rest + np.float32(1.3333558146428441e-3)
    power = power * rest + np.float32(9.618129107628477e-3)
    power = power * rest + np.float32(5.5504108664821576e-2)
    power = power * rest + np.float32(2.402265069591007e-1)
    power = power * rest + np.float32(6.931471805599453e-1)
    power = power * rest + np.float32(1)
    return power * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def sigmoid(x: np.float32) -> np.float32:
    small, one = exp_below_zero(-abs(x)), np.float32(1)
    return (one if x > 0 else small) / (one + small)


@kernel
def tanh(x: np.float32) -> np.float32:
    return np.float32(2) * sigmoid(np.float32(2) * x) - np.float32(1)
