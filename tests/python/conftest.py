import subprocess

import pytest

HEAD = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
"""


@pytest.fixture(scope="session")
def glsl(tmp_path_factory):
    """Compiles a compute shader."""

    def compile_shader(source):
        path = tmp_path_factory.mktemp("shader") / "shader.spv"
        command = ["glslang", "--stdin", "-S", "comp", "--target-env", "vulkan1.2", "-o", path]
        subprocess.run(command, input=HEAD + source, text=True, check=True)
        return path.read_bytes()

    return compile_shader
