from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import floatfold

GELU = Path(__file__).parents[2] / "examples/gelu.spv"
X = np.linspace(-2, 2, 16, dtype=np.float32)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3)))


def spoiled(results):
    results = results.copy()
    results.flat[13] *= 1.5
    return results


@pytest.mark.parametrize(
    ("function", "operands", "results"),
    [
        ("FDiv", (X[:, None], X[::-2]), X[:, None] / X[::-2]),
        ("FMul", (3, X.astype(np.float64)), 3 * X.astype(np.float64)),
        ("FConvert", (X,), X.astype(ml_dtypes.float8_e5m2)),
        ("FConvert", (X.astype(ml_dtypes.bfloat16),), X.astype(ml_dtypes.bfloat16).astype(np.float32)),
        ("Dot", (np.stack([X, X], 1), "1,2"), 3 * X),
        ("FAdd(FMul(x, y), 1)", (X[:, None], X), X[:, None] * X + 1),
        (floatfold.Function(GELU, "gelu"), (X,), gelu(X)),
    ],
)
def test_check_passes_numpy_and_finds_one_wrong_result(function, operands, results):
    report = floatfold.check(results, function, *operands)
    assert report and report.data["tally"]["allowed"] == results.size
    report = floatfold.check(spoiled(results), function, *operands)
    assert not report and report.data["tally"]["allowed"] == results.size - 1
    assert "13" in str(report) and "</html>" in report.html()
    with pytest.raises(floatfold.Error, match="has the shape"):
        floatfold.check(results[:1], function, *operands)


def test_check_takes_two_results_and_its_options():
    assert floatfold.check(np.frexp(X), "FrexpStruct", X)
    wrong = spoiled(X * X + 1)
    for precise, verdict in [(False, "suspect"), (True, "rejected")]:
        assert floatfold.check(wrong, "FAdd(FMul(x, x), 1)", X, precise=precise).data["tally"][verdict] == 1
    with pytest.raises(floatfold.Error, match="no result could be judged"):
        floatfold.check(np.int32([1]), "SDiv", np.int32([1]), 0)


def test_check_shader():
    x, before = X.copy(), np.zeros_like(X)
    assert floatfold.check_shader({"y": gelu(X)}, GELU, {0: x, 1: before}, groups=2)
    report = floatfold.check_shader({1: spoiled(gelu(X))}, GELU, {0: x, 1: 64}, groups=2)
    assert not report and "y[13]" in str(report)
    assert (x == X).all() and not before.any()
    with pytest.raises(floatfold.Error, match="holds i32, and its buffer f32"):
        floatfold.check_shader({1: np.zeros(16, np.int32)}, GELU, {0: x, 1: 64}, groups=2)


def test_an_audit_finds_where_exp_overflows():
    # In f16, e^x overflows above ln(65504) = 11.09, and the logarithm would have fitted.
    softplus = "Log(FAdd(1, Exp(FMul(x, k))))"
    report = floatfold.audit(softplus, type=np.float16, domain={"x": (12, None), "k": 1})
    assert not report and "Exp(" in report.data["hazards"][0]["blame"] and "</html>" in report.html()
    assert report.data["hazardous"]["count"] == np.diff(np.float16([12, np.inf]).view(np.uint16))[0]
    assert floatfold.audit(softplus, type="f16", domain={"x": "1..10", "k": np.float16(1)})


def test_an_audit_holds_the_error_to_a_limit():
    # sin(x) is x - x^3/6 + ..., so x is 1/6 ULP off at 2^-5, and 84 ULP at 1/2.
    assert floatfold.audit("FMul(x, 1)", type="f16", domain=(2**-7, 2**-5), against="Sin", max_ulp=1)
    assert not floatfold.audit("FMul(x, 1)", type="f16", domain=(2**-7, 0.5), against="Sin", max_ulp=80)


def test_an_audit_of_a_function_and_bad_options():
    function = floatfold.Function(GELU, "gelu")
    assert floatfold.audit(function, domain=(1, 1.001)) and not floatfold.audit(function, domain=20.6)
    with pytest.raises(TypeError, match="unexpected keyword argument `type`"):
        floatfold.audit(function, type="f16")
    with pytest.raises(floatfold.Error, match="against: column 5"):
        floatfold.audit("Sin", against="Sin(Foo(x))")
    with pytest.raises(floatfold.Error, match="shows nothing"):
        floatfold.audit("Exp", type="f16", domain=(20, 30))


def test_an_audit_of_one_result(glsl):
    source = """layout(binding = 0) buffer B { float b; };
        float halve(float x, out float root) { root = sqrt(x); return x * 0.5; }
        void main() { b = halve(b, b); }"""
    function = floatfold.Function(glsl(source), "halve")
    assert floatfold.audit(function, domain=0, result=["result"])
    assert not floatfold.audit(function, domain=0, result=["root"])


def test_a_proof_is_true_and_a_refutation_is_false():
    assert floatfold.prove("FMul(x, 2) == FAdd(x, x)", round="rte", reference=True)
    report = floatfold.prove("FAdd(x, 0) == x", round="rte", denorm="preserve")
    assert not report and not report.passed and "refuted" in str(report)
    [variable] = report.data["verdicts"][0]["counterexample"]["variables"]
    assert variable["value"]["components"][0]["bits"] == "0x8000"
    assert floatfold.prove("FAdd(x, 0) == x", round="rte", denorm="preserve", ignore=["zero-sign"])


def test_a_wide_rule_goes_to_the_solver():
    report = floatfold.prove("ISub(IAdd(x, y), y) == x", type="u64", solver="z3")
    assert report and report.data["verdicts"][0]["solver"] == "z3"


def test_a_bad_rule_is_an_error():
    with pytest.raises(floatfold.Error, match="column 6"):
        floatfold.prove("x == FAd(x, 0)")


def test_a_name_has_the_modes_of_its_own_type():
    x = np.float16([1, 2])
    for modes, name in [
        ({"f16": "rtz"}, "FAdd f16 f16 -> f16 round=rtz"),
        ({"f32": "rtz"}, "FAdd f16 f16 -> f16"),
    ]:
        assert floatfold.check(x + x, "FAdd", x, x, round=modes).data["entries"][0]["name"] == name
