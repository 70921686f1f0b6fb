from pathlib import Path

import numpy as np
import pytest

import floatfold

FADE = Path(__file__).parents[2] / "examples/fade.spv"
SAXPY = """
layout(local_size_x = 4) in;
layout(constant_id = 3) const int SHIFT = 0;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { vec2 line; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] += line.x * x[i + SHIFT] + line.y; }
"""


@pytest.fixture(scope="module")
def saxpy(glsl):
    return glsl(SAXPY)


def frames(module, **options):
    return floatfold.run(module, {"Fade": 12}, **options)["Fade"].view(np.int32)[0]


def test_a_folded_module_is_smaller_and_gives_the_same():
    module = FADE.read_bytes()
    folded = floatfold.fold(module, spec={0: 0.25}, freeze=True)
    assert type(folded) is bytes and len(folded) < len(module)
    assert (frames(module), frames(module, round="rte"), frames(folded)) == (11, 10, 4)
    assert [constant["name"] for constant in floatfold.info(module)["constants"]] == ["STEP", "FLOOR"]
    assert floatfold.info(folded)["constants"] == []
    for same in [FADE, str(FADE), bytearray(module), np.frombuffer(module, np.uint32)]:
        assert floatfold.fold(same, spec={"STEP": np.float32(0.25)}, freeze=True) == folded


def test_a_prepared_shader_gives_what_fold_gives(capsys):
    shader = floatfold.prepare(FADE, freeze=True, lower=["clamp-as-min-max"])
    for step, count in [(0.5, 2), (0.125, 8)]:
        folded = shader.specialize({"STEP": step})
        assert frames(folded) == count
        assert folded == floatfold.fold(FADE, spec={0: step}, freeze=True, lower="clamp-as-min-max")
    assert not capsys.readouterr().out
    floatfold.fold(FADE, freeze=True, explain=True)
    assert "FDiv" in capsys.readouterr().out


def test_a_fixed_uniform_needs_no_push_constant(saxpy):
    folded = floatfold.fold(saxpy, uniform={"Push.line": (2, 1)})
    assert floatfold.run(folded, {0: np.arange(4, dtype=np.float32), 1: 16})[1].tolist() == [1, 3, 5, 7]


def test_folding_warns_of_undefined_behaviour(glsl):
    module = glsl("""
        layout(constant_id = 0) const float F = 1;
        layout(binding = 0) buffer B { int b; };
        void main() { b = int(F); }""")
    with pytest.warns(RuntimeWarning, match="ConvertFToS"):
        floatfold.fold(module, spec={0: 1e20})


def test_run_copies_only_what_the_shader_writes(saxpy):
    x, y = np.arange(8, dtype=np.float32), np.ones((2, 4), np.float32)
    for push in [{"line": [2, 0.5]}, np.float32([2, 0.5]), np.float32([2, 0.5]).tobytes()]:
        after = floatfold.run(saxpy, {"x": x, 1: y}, push=push, groups=2)
        assert after["x"] is x and (y == 1).all()
        np.testing.assert_array_equal(after[1], y + 2 * x.reshape(2, 4) + 0.5, strict=True)


def test_buffers_may_be_strided_bytes_or_shared(saxpy):
    x, push = np.arange(8, dtype=np.float32)[::-2], {"line": (1, 0)}
    assert floatfold.run(saxpy, {0: x, 1: 16}, push=push)[1].tolist() == [7, 5, 3, 1]
    assert floatfold.run(saxpy, {0: x.tobytes(), "0:1": 16}, push=push)["0:1"].tolist() == [7, 5, 3, 1]
    assert floatfold.run(saxpy, {(0, 1): x}, push=push)[0, 1].tolist() == [14, 10, 6, 2]


def test_a_structured_array_is_its_bytes_with_its_padding():
    dtype = np.dtype({"names": ["frames", "share"], "formats": ["i4", "f4"], "itemsize": 16})
    after = floatfold.run(FADE, {0: np.int32([0, 0, 9, 77]).view(dtype)}, spec={0: 0.5})[0]
    assert after.tolist() == [(2, 0.5)] and after.view(np.int32)[2:].tolist() == [0, 77]


def test_a_buffer_that_is_written_through_its_address_is_copied(glsl):
    module = glsl("""
        layout(buffer_reference) buffer Cell { int value; };
        layout(push_constant) uniform Push { Cell cell; };
        void main() { cell.value += 1; }""")
    cell = np.int32([4])
    assert floatfold.run(module, {"@cell": cell}, push={"cell": "@cell"})["@cell"] == 5
    assert cell == 4


def test_a_finding_raises_after_the_trace(saxpy, capsys):
    with pytest.raises(floatfold.UndefinedBehaviour, match="out of bounds") as raised:
        floatfold.run(saxpy, {0: 16, 1: 16}, push=bytes(8), spec={3: 1}, trace=0)
    assert raised.value.invocation == (3, 0, 0)
    assert "IAdd" in capsys.readouterr().out


def test_functions_broadcast_and_give_their_out_parameters(glsl):
    module = glsl("""
        vec2 scale(vec2 v, float by, out float sum) { sum = v.x + v.y; return v * by; }
        layout(binding = 0) buffer B { vec2 b; };
        void main() { float sum; b = scale(b, 2, sum); }""")
    scale = floatfold.Function(module, "scale")
    v, by = np.arange(6, dtype=np.float32).reshape(3, 2), np.float32([[2], [3]])
    scaled, sums = scale(v, by=by)
    np.testing.assert_array_equal(scaled, v * by[..., None], strict=True)
    assert sums.tolist() == [[1, 5, 9]] * 2
    assert scale(v[:0], 1)[0].shape == (0, 2)
    assert scale("1,2", 0.5)[0].tolist() == [0.5, 1]
    with pytest.raises(floatfold.Error, match="no operand for `by`"):
        scale(v)


def test_bad_arguments_name_their_cause(saxpy):
    for call, kind, message in [
        (lambda: floatfold.fold(b"#version 450"), floatfold.Error, "GLSL"),
        (lambda: floatfold.fold("absent.spv"), FileNotFoundError, "absent.spv"),
        (lambda: floatfold.fold(7), TypeError, "bytes-like"),
        (lambda: floatfold.fold(saxpy, spec={9: 1}), floatfold.Error, "SpecId 9"),
        (lambda: floatfold.fold(saxpy, spec={3: 0.5}), floatfold.Error, "0.5"),
        (lambda: floatfold.fold(saxpy, spec={3: None}), TypeError, "None is not a number"),
        (lambda: floatfold.fold(saxpy, frieze=True), TypeError, "frieze"),
        (lambda: floatfold.run(saxpy, {0: 16}, push=bytes(8)), floatfold.Error, "no buffer is bound to 0:1"),
        (lambda: floatfold.run(saxpy, {0: np.ones(4), 1: 16}, push=bytes(8)), floatfold.Error, "holds f64"),
        (lambda: floatfold.run(saxpy, {0: 16, 1: 16}), floatfold.Error, "line"),
        (lambda: floatfold.run(saxpy, {}, push=bytes(8), groups=[1] * 4), floatfold.Error, "groups: "),
    ]:
        with pytest.raises(kind, match=message):
            call()
