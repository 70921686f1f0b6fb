"""Bit-exact constant folding and float semantics for SPIR-V, on NumPy arrays."""

import enum

from ._native import (
    Error,
    Function,
    Report,
    Shader,
    UndefinedBehaviour,
    __version__,
    audit,
    check,
    check_shader,
    evaluate,
    fold,
    info,
    judge,
    prepare,
    prove,
    run,
)

__all__ = [
    "Error",
    "Function",
    "Report",
    "Shader",
    "UndefinedBehaviour",
    "Verdict",
    "__version__",
    "audit",
    "check",
    "check_shader",
    "evaluate",
    "fold",
    "info",
    "judge",
    "prepare",
    "prove",
    "run",
]


class Verdict(enum.IntEnum):
    """What Vulkan says of a result. `judge` gives an array of these numbers."""

    UNCONSTRAINED = 0
    """Any bits would have been legal."""
    ALLOWED = 1
    """It is among the legal results."""
    DEVIATION = 2
    """It is legal, but strict float controls would forbid it."""
    UNDECIDED = 3
    """It is neither shown legal nor shown wrong."""
    REJECTED = 4
    """It breaks the specification."""
