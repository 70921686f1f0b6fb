"""NumPy and ml_dtypes round to nearest as IEEE 754 says, which makes them a reference for that mode."""

import tracemalloc
from functools import partial

import ml_dtypes
import numpy as np
import pytest

import floatfold
from floatfold import Verdict, evaluate, judge

RANDOM = np.random.default_rng(1)


def numbers(*shape, dtype=np.float32):
    return RANDOM.uniform(1, 9, shape).astype(dtype)


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = [
    lambda a: a,
    np.asfortranarray,
    unaligned,
    lambda a: a[::-1, :, ::-1],
    lambda a: np.repeat(a, 3, axis=2)[..., 1::3],
    lambda a: a.astype(a.dtype.newbyteorder(">")),
    lambda a: a[0],
    lambda a: a[:, :1],
    lambda a: a[..., :1],
    lambda a: a[0, 0, 0],
]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_operands_of_any_layout_broadcast(dtype):
    a, b = numbers(2, 7, 30, 21, dtype=dtype)
    for left in LAYOUTS:
        for right in LAYOUTS:
            assert_same(evaluate("FDiv", left(a), right(b)), left(a) / right(b))


@pytest.mark.parametrize("shapes", [((0,), (1,)), ((3, 0), (3, 1)), ((701, 1), (433,)), ((300_001,), ())])
def test_empty_and_long_arrays(shapes):
    a, b = (numbers(*shape, dtype=np.float16) for shape in shapes)
    assert_same(evaluate("FMul", a, b), a * b)


def allocated_by(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_operands_are_not_copied_and_out_needs_no_new_array():
    a, b, out = numbers(1000, 1), numbers(2000)[::2], numbers(1000, 1000)
    assert out.nbytes <= allocated_by(lambda: evaluate("FAdd", a, b)) < 1.05 * out.nbytes
    for op in ["FAdd", "FMul", "FDiv"]:
        assert allocated_by(partial(evaluate, op, a, b, out=out)) < 0.05 * out.nbytes


@pytest.mark.parametrize(
    "view",
    [
        lambda memory: memory[:1200].view(np.float32).reshape(10, 30),
        lambda memory: memory[1:1201].view(np.float32).reshape(10, 30),
        lambda memory: memory[:1200].view(np.float32).reshape(30, 10).T,
        lambda memory: memory.view(np.float32).reshape(10, 60)[::-1, ::2],
        lambda memory: memory.view(np.float32).reshape(2, 10, 30),
        lambda memory: memory[:1200].view(np.float32).reshape(10, 30).view(np.recarray),
    ],
)
def test_out_of_any_layout_is_filled_and_returned(view):
    a, b, (found, expected) = numbers(10, 1), numbers(30), np.full((2, 2400), 7, np.uint8)
    out = view(found)
    assert evaluate("FDiv", a, b, out=out) is out
    np.divide(a, b, out=view(expected))
    assert_same(found, expected)


@pytest.mark.parametrize("count", [100, 300_001])
@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x, x, x),
        lambda x: (x[:-1], x[1:], x[1:]),
        lambda x: (x[1:], x[:-1], x[:-1]),
        lambda x: (x[::-1], x[:1], x),
        lambda x: (x[:50], x[49:50], x[49:99]),
        lambda x: (x[:50], x[:50], x[50:100]),
    ],
)
def test_out_may_overlap_the_operands(views, count):
    found = numbers(count)
    expected = found.copy()
    (a, b, out), (c, d, same) = views(found), views(expected)
    evaluate("FAdd(FMul(a, b), a)", a, b, out=out)
    same[:] = c * d + c
    assert_same(found, expected)


def test_out_of_other_shapes_and_types():
    single, empty, x = np.zeros((), np.float32), np.zeros((0, 2), np.float32), numbers(6, 2)
    assert evaluate("FAdd", 1, 2, out=(single,)) is single and single == 3
    assert evaluate("FAdd", x[0], 2, out=empty) is empty
    assert_same(evaluate("VectorTimesScalar", x[0], 2, out=np.zeros_like(x)), np.tile(2 * x[0], (6, 1)))
    assert_same(evaluate("FOrdLessThan", x, 5, out=np.zeros(x.shape, bool)), x < 5)
    # The copy to a strided array keeps signalling NaNs.
    for dtype in (np.float16, ml_dtypes.bfloat16):
        every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
        assert_same(evaluate("CopyObject", every, out=np.zeros(1 << 17, dtype)[::2]), every)


def test_out_for_two_results():
    x, pairs, whole = numbers(9), np.zeros((9, 2), np.float32), np.zeros((3, 9), np.float32)
    evaluate("ModfStruct", x, out=tuple(pairs.T))
    assert_same(pairs.T, np.array(np.modf(x)))
    fraction, second = evaluate("ModfStruct", x, out=(None, whole))
    assert second is whole
    assert_same(np.array([fraction, whole]), np.array(np.modf(np.tile(x, (3, 1)))))


def test_an_undefined_element_leaves_out_as_it_was_or_is_masked():
    x, out = np.ones(200_000, np.int32), np.full(200_000, 7, np.int32)
    x[150_000] = 0
    with pytest.raises(floatfold.UndefinedBehaviour, match="element 150000"):
        evaluate("IAdd(SDiv(6, x), 1)", x, out=out)
    with pytest.raises(floatfold.UndefinedBehaviour, match="element 0"):
        evaluate("IAdd", x, 2**31 - 1, no_signed_wrap=True, out=out)
    assert (out == 7).all()
    found = evaluate("SDiv", 6, x, masked=True, out=out)
    assert_same(found.mask, x == 0)
    assert np.shares_memory(found, out) and (out[x == 1] == 6).all()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (lambda good: good, "2 result.*has 1"),
        (lambda good: (good, None, None), "2 result.*has 3"),
        (lambda good: (good, [0.0] * 4), r"`out\[1\]` is not a NumPy array"),
        (lambda good: (good, np.ma.zeros(4, np.float32)), "masked"),
        (lambda good: (good, np.zeros(4)), "dtype float64, and the result has float32"),
        (lambda good: (good, np.zeros(4, np.int32)), "dtype int32"),
        (lambda good: (good, np.zeros(4, good.dtype.newbyteorder())), "dtype >f4"),
        (lambda good: (good, np.frombuffer(bytes(16), np.float32)), "read-only"),
        (lambda good: (good, numbers(2, 4)), r"shape \[2, 4\], and the operands give \[4\]"),
        (lambda good: (good[:1], None), r"shape \[1\]"),
        (lambda good: (good[0, ...], None), r"shape \[\]"),
        (lambda good: (good, good[::-1]), "overlaps"),
    ],
)
def test_a_bad_out_names_its_cause_and_is_not_written(out, message):
    good = np.zeros(4, np.float32)
    with pytest.raises(floatfold.Error, match=message):
        evaluate("ModfStruct", numbers(4), out=out(good))
    assert not good.any()


def test_modes():
    third = {"rte": 0x3EAAAAAB, "rtz": 0x3EAAAAAA, "rtp": 0x3EAAAAAB, "rtn": 0x3EAAAAAA}
    for mode, bits in third.items():
        assert evaluate("FDiv", 1, 3, round=mode).view(np.uint32) == bits
    assert evaluate("FDiv", 1, 3, round={np.float16: "rtz"}).view(np.uint32) == third["rte"]
    assert evaluate("FDiv", 1, 3, round={"f32": "rtz"}).view(np.uint32) == third["rtz"]
    assert evaluate("FMul", np.float16(2**-14), 0.5) == 2**-15
    assert evaluate("FMul", np.float16(2**-14), 0.5, denorm="flush") == 0


def test_python_numbers_take_the_type_of_their_place():
    x = numbers(5, dtype=np.float16)
    assert_same(evaluate("FAdd", 0.1, x), x + np.float16(0.1))
    assert_same(evaluate("Ldexp", x, -2), x / 4)
    assert_same(evaluate("Select", x > 5, x, 0), np.where(x > 5, x, 0))
    assert_same(evaluate("Select(LogicalAnd(c, d), x, y)", x > 5, True, 1, x), np.where(x > 5, 1, x))
    assert evaluate("IAdd", np.uint8(250), 10) == 4
    assert evaluate("FAdd", "0x3c00", 1, type="f16") == 2
    # The shortest decimals of these ties lie to one side of them.
    for tie in (2.0**-24 + np.arange(50) * 2.0**-23 + 1).tolist():
        assert evaluate("FMul", tie, 1) == np.float32(tie)


def test_formulas_take_operands_by_name():
    x, y = numbers(2, 50)
    assert_same(evaluate("t = FMul(x, x); FSub(t, y)", y, x=x), x * x - y)
    assert_same(evaluate("FOrdLessThan(x, y)", x, y), x < y)


def test_vectors_are_the_last_axis_and_matrices_go_by_column():
    matrices, vectors = (
        RANDOM.integers(9, size=shape).astype(np.float32) for shape in [(5000, 2, 3), (5000, 2)]
    )
    expected = np.einsum("ncr,nc->nr", matrices, vectors)
    assert_same(evaluate("MatrixTimesVector", matrices, vectors), expected)
    assert_same(evaluate("MatrixTimesVector", np.asfortranarray(matrices), vectors), expected)
    assert_same(evaluate("Dot", vectors, "1,2"), vectors[:, 0] + 2 * vectors[:, 1])


def test_two_results():
    x = numbers(9)
    for found, expected in zip(evaluate("FrexpStruct", x), np.frexp(x), strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_types_go_both_ways(name):
    dtype, x = getattr(ml_dtypes, name), numbers(999)
    assert_same(evaluate("FConvert", x, to=dtype), x.astype(dtype))
    assert_same(evaluate("FConvert", x.astype(dtype), to="f32"), x.astype(dtype).astype(np.float32))


@pytest.mark.parametrize("name", ["float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn", "float8_e8m0fnu"])
def test_microscaling_types_widen(name):
    x = np.arange(16, dtype=np.uint8).view(getattr(ml_dtypes, name))
    assert_same(evaluate("FConvert", x, to="f32"), x.astype(np.float32))
    assert_same(evaluate("FConvert", x.view(np.uint8), type=x.dtype, to="f32"), x.astype(np.float32))


def test_undefined_elements_raise_or_are_masked():
    x = np.ones(200_000, np.int32)
    x[[150_000, 199_999]] = 0
    with pytest.raises(floatfold.UndefinedBehaviour, match="element 150000") as raised:
        evaluate("SDiv", 6, x)
    assert raised.value.invocation == (150_000, 0, 0)
    found = evaluate("SDiv", 6, x, masked=True)
    assert_same(found.mask, x == 0)
    assert found.sum() == 6 * 199_998
    pairs = np.array([[1, 0], [2, 3]], np.int32)
    assert evaluate("SDiv", "6,6", pairs, type="i32x2", masked=True).tolist() == [[6, None], [3, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate("FAd", 1, 2), "FAdd"),
        (lambda: evaluate("FAdd(x, ", 1), "column 9"),
        (lambda: evaluate("FAdd", 1), "`y` has no operand"),
        (lambda: evaluate("FAdd", 1, 2, rund="rtz"), "no variable `rund`"),
        (lambda: evaluate("FAdd", 1, 2, round="up"), "round: .*rtz"),
        (lambda: evaluate("FAdd", numbers(2), numbers(2, dtype=np.float64)), "f64"),
        (lambda: evaluate("FAdd", numbers(2), numbers(3)), r"shape \(2,\)"),
        (lambda: evaluate("FAdd", np.float16(1), 1e6), "does not fit in f16"),
        (lambda: evaluate("IAdd", np.int32(1), 1.5), "1.5"),
        (lambda: evaluate("FNegate", np.ones(2, np.complex64)), "complex64"),
        (lambda: evaluate("FNegate", np.ones(2, ml_dtypes.float8_e4m3fnuz)), "float8_e4m3fnuz"),
        (lambda: evaluate("FNegate", np.ma.ones(2)), "masked"),
        (lambda: evaluate("FNegate", None), "object"),
        (lambda: evaluate("FNegate(v) where v: f32x3", numbers(4)), r"does not end in \[3\]"),
        (lambda: evaluate("Normalize", numbers(5, 100)), "too many for a vector"),
        (lambda: evaluate("FAdd", numbers(1 << 17, 1), numbers(1 << 17)), r"2\^32"),
        (lambda: judge(numbers(2), "FrexpStruct", numbers(2)), "2 result"),
        (lambda: judge(numbers(2, dtype=np.float64), "FNegate", numbers(2)), "`results` holds f64"),
    ],
)
def test_bad_arguments_name_their_cause(call, message):
    with pytest.raises(floatfold.Error, match=message):
        call()


def test_verdicts():
    # Vulkan allows 2.5 ULP around 1 / 3, which is 0x3555 and a third.
    results = np.arange(0x3552, 0x3559, dtype=np.uint16).view(np.float16)
    expected = [Verdict.REJECTED] + [Verdict.ALLOWED] * 5 + [Verdict.REJECTED]
    assert judge(results, "FDiv", np.float16(1), 3).tolist() == expected
    assert judge(np.tile(results, (9000, 1)), "FDiv", np.float16(1), 3).tolist() == [expected] * 9000
    assert judge(np.float32(5), "FDiv", 1, 0) in (Verdict.UNCONSTRAINED, Verdict.DEVIATION)
    assert judge(np.int32(5), "SDiv", np.int32(1), 0) == Verdict.UNCONSTRAINED
    assert judge(np.float32(0), "FMul", -1, 0) == Verdict.DEVIATION
    assert judge(np.float32(0), "FMul", -1, 0, specials="strict") == Verdict.REJECTED


def test_verdicts_follow_the_declared_mode_and_the_results_type():
    x = np.float32(1 + 2**-12)
    above = np.float16(1 + 2**-10)
    assert judge(above, "FConvert", x) == Verdict.ALLOWED
    assert judge(above, "FConvert", x, round="rte") == Verdict.REJECTED
    assert judge(np.frexp(x), "FrexpStruct", x) == Verdict.ALLOWED
