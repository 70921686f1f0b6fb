import pytest

import floatfold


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
