import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Buffer, Self, TypedDict, Unpack

__all__ = [
    "Error",
    "Function",
    "Report",
    "Shader",
    "UndefinedBehaviour",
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

__version__: str

_Module: TypeAlias = Buffer | NDArray[np.uint32] | str | os.PathLike[str]
_Rounding: TypeAlias = Literal["rte", "rtz", "rtp", "rtn"]
_Denorm: TypeAlias = Literal["preserve", "flush"]
_Specials: TypeAlias = Literal["any", "preserve", "strict"]
_Round: TypeAlias = _Rounding | Mapping[Any, _Rounding] | None
_Denorms: TypeAlias = _Denorm | Mapping[Any, _Denorm] | None
_Type: TypeAlias = DTypeLike | None
# The keys are SpecIds, binding numbers or names.
_Values: TypeAlias = Mapping[Any, ArrayLike]
_Interval: TypeAlias = tuple[float | str | None, float | str | None] | float | str

@type_check_only
class _Modes(TypedDict, total=False):
    round: _Round
    denorm: _Denorms

@type_check_only
class _FoldOptions(_Modes, total=False):
    spec: _Values | None
    freeze: bool
    uniform: Mapping[str, ArrayLike] | None
    ignore_absent: bool
    unroll: bool
    fast_math: bool
    lower: Sequence[str]
    skip: Sequence[str]
    explain: bool

@type_check_only
class _FunctionOptions(_Modes, total=False):
    spec: _Values | None
    entry: str | None
    relaxed: _Type
    max_steps: int
    trace: int | Sequence[int] | None

@type_check_only
class _RunOptions(_FunctionOptions, total=False):
    push: Mapping[str, ArrayLike] | bytes | NDArray[Any] | None
    groups: int | Sequence[int]
    subgroup_size: int

@type_check_only
class _Assumptions(TypedDict, total=False):
    specials: _Specials
    cts: bool
    maintenance8: bool

@type_check_only
class _CheckShaderOptions(_RunOptions, _Assumptions, total=False):
    max_shown: int

@type_check_only
class _AuditOptions(_Modes, _Assumptions, total=False):
    domain: _Interval | Mapping[str, _Interval] | None
    result: str | Sequence[str] | None
    against: str | None
    max_ulp: float | None
    abs_tolerance: float
    sampled: bool
    exhaustive: bool
    type: _Type
    to: _Type
    saturate: bool
    precise: bool

@type_check_only
class _ProveOptions(TypedDict, total=False):
    type: _Type
    round: _Rounding | None
    denorm: _Denorm | None
    ignore: Sequence[str]
    saturate: bool
    exhaustive: bool
    sampled: bool
    reference: bool
    solver: Sequence[str] | None
    solver_only: bool
    timeout: float

class Error(ValueError): ...

class UndefinedBehaviour(Error):
    invocation: tuple[int, int, int]

@final
class Report:
    @property
    def passed(self) -> bool: ...
    @property
    def data(self) -> dict[str, Any]: ...
    def html(self) -> str | None: ...
    def __bool__(self) -> bool: ...

@final
class Shader:
    def specialize(self, spec: _Values | None = None) -> bytes: ...

@final
class Function:
    def __new__(cls, module: _Module, name: str, /, **options: Unpack[_FunctionOptions]) -> Self: ...
    def __call__(self, *operands: ArrayLike, **named: ArrayLike) -> Any: ...

def evaluate(
    function: str,
    /,
    *operands: ArrayLike,
    out: NDArray[Any] | tuple[NDArray[Any] | None, ...] | None = None,
    masked: bool = False,
    type: _Type = None,
    to: _Type = None,
    round: _Round = None,
    denorm: _Denorms = None,
    saturate: bool = False,
    no_signed_wrap: bool = False,
    no_unsigned_wrap: bool = False,
    **named: ArrayLike,
) -> Any: ...
def judge(
    results: ArrayLike | tuple[ArrayLike, ArrayLike],
    op: str,
    /,
    *operands: ArrayLike,
    type: _Type = None,
    to: _Type = None,
    round: _Round = None,
    denorm: _Denorms = None,
    specials: _Specials = "any",
    cts: bool = False,
    maintenance8: bool = False,
    relaxed: bool = False,
    saturate: bool = False,
    no_signed_wrap: bool = False,
    no_unsigned_wrap: bool = False,
    **named: ArrayLike,
) -> NDArray[np.uint8]: ...
def check(
    results: ArrayLike | tuple[ArrayLike | None, ...],
    function: str | Function,
    /,
    *operands: ArrayLike,
    type: _Type = None,
    to: _Type = None,
    round: _Round = None,
    denorm: _Denorms = None,
    specials: _Specials = "any",
    cts: bool = False,
    maintenance8: bool = False,
    relaxed: bool = False,
    saturate: bool = False,
    no_signed_wrap: bool = False,
    no_unsigned_wrap: bool = False,
    precise: bool = False,
    max_shown: int = 20,
    **named: ArrayLike,
) -> Report: ...
def check_shader(
    results: _Values, module: _Module, /, buffers: _Values, **options: Unpack[_CheckShaderOptions]
) -> Report: ...
def fold(module: _Module, /, **options: Unpack[_FoldOptions]) -> bytes: ...
def prepare(module: _Module, /, **options: Unpack[_FoldOptions]) -> Shader: ...
def info(module: _Module, /) -> dict[str, Any]: ...
def run(module: _Module, /, buffers: _Values, **options: Unpack[_RunOptions]) -> dict[Any, NDArray[Any]]: ...
def audit(function: str | Function, /, **options: Unpack[_AuditOptions]) -> Report: ...
def prove(rule: str, /, **options: Unpack[_ProveOptions]) -> Report: ...
