"""Prints the CPU seconds of `floatfold.evaluate` and of a ufunc, without `out` and then with it."""

import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

import floatfold

op, ufunc, count = sys.argv[1], getattr(np, sys.argv[2]), int(sys.argv[3])
a, b = np.random.default_rng(1).uniform(1, 9, (2, count)).astype(np.float16)
assert floatfold.evaluate(op, a, b).tobytes() == ufunc(a, b).tobytes()


def least(call: Callable[[], object]) -> float:
    calls = min((1 << 25) // count, 1000)
    return min(timeit.repeat(call, timer=time.process_time, number=calls, repeat=9)) / calls


def both(out: np.ndarray | None) -> list[float]:
    return [least(lambda: floatfold.evaluate(op, a, b, out=out)), least(lambda: ufunc(a, b, out=out))]


print([both(None), both(a.copy())])
