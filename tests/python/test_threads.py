import multiprocessing
import signal
import sys
import threading

import numpy as np
import pytest

import floatfold

X = np.linspace(1, 2, 1 << 15, dtype=np.float32)
# It passes the test query at once, and then takes an hour.
SLOW_SOLVER = """import sys, time
if "#x7e" not in (query := sys.stdin.read()): time.sleep(3600)
print("sat ((i0 #x2a))" if "get-value" in query else "sat")"""

# Each of these takes far longer than the timer waits.
CALLS = {
    "evaluate": lambda _: floatfold.evaluate("FOrdLessThan(Pow(x, Sin(FMul(x, y))), 2)", X[:, None], X),
    "judge": lambda _: floatfold.judge(np.float32(1), "Pow", X[:, None], X),
    "check": lambda _: floatfold.check(np.ones((512, len(X)), np.float32), "Pow", X[:512, None], X),
    "check_shader": lambda endless: floatfold.check_shader({0: bytes(4)}, endless, {0: 4}, max_steps=1 << 62),
    "loop": lambda endless: floatfold.run(endless, {0: 4}, max_steps=1 << 62),
    "workgroups": lambda endless: floatfold.run(endless, {0: np.uint32([1])}, groups=[65535] * 3),
    "audit": lambda _: floatfold.audit("Pow(Sin(x), y)", type="f16"),
    "prove": lambda _: floatfold.prove(
        "FAdd(FMul(x, y), z) == FAdd(z, FMul(FNegate(y), FNegate(x)))", exhaustive=True, round="rte"
    ),
    "solver": lambda _: floatfold.prove(
        "ISub(IAdd(x, y), y) == x", type="u64", solver=[sys.executable, "-c", SLOW_SOLVER], timeout=36000
    ),
}


@pytest.fixture(scope="module")
def endless(glsl):
    return glsl("layout(binding = 0) buffer B { uint b; }; void main() { while (b != 1) b += 2; }")


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_stops_a_long_call(name, endless):
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread runs only if the call has released the GIL.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        CALLS[name](endless)


def long_sum():
    return floatfold.evaluate("IAdd", np.ones(300_000, np.int32), 1).sum()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_starts_threads_of_its_own():
    assert long_sum() == 600_000
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(long_sum) == 600_000
