"""Compiler settings, and the functions that generated device code calls."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from spicesim.solvers.native.compiler import InnerCompiler, QuickCache, SolverCache

# The kernels' loops read many rows of the same arrays. By default, LLVM gives up on vectorising after a few of them.
llvmlite.binding.set_option("", "--vectorize-memory-check-threshold=1024")
llvmlite.binding.set_option("", "--runtime-memory-check-threshold=1024")

# NaN and infinity keep their meaning, so that a solver that diverges is noticed.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_PRIVATE: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_PRIVATE["pipeline_class"] = InnerCompiler

SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))).hexdigest()
"""Numba's cache does not notice a change to a function in another file, so entry points close over this."""


def inner(function: Callable[..., Any]) -> Any:
    """A compiled function that allocates nothing, and so need not count references to its arrays.

    Unlike `njit`, this does not compile it anew for each constant that it is called with.
    """
    return register_jitable(**_PRIVATE, _nrt=False)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Likewise, for one with so little to do that passing it a whole block would take longer."""
    return register_jitable(**_PRIVATE, _nrt=False, forceinline=True)(function)


def scalar(function: Callable[..., Any]) -> Any:
    return numba.njit(**_PRIVATE, forceinline=True)(function)


def entry(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls, from any thread."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    compiled._cache = SolverCache(function)
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """A device's function of four matrices. The solver calls it through a pointer, and so is compiled only once."""
    compiled: Any = CFunc(function, ((numba.float64[:, ::1],) * 4, numba.void), locals={}, options=dict(OPTIONS))
    compiled._cache = QuickCache(function)
    compiled.compile()
    compiled._numba_type_ = numba.typeof(compiled)  # Or else Numba works that out in Python, at every call.
    return compiled


_TAYLOR = tuple(1 / math.factorial(n) for n in range(12, -1, -1))


@scalar
def exp(x: float) -> float:
    """e^x to 1e-13, for x held within ±700. Unlike the C library's, it lets a loop be vectorised."""
    x = min(max(x, -700.0), 700.0)
    twos = np.floor(x * 1.4426950408889634 + 0.5)
    rest = x - twos * 0.6931471805599453
    total = 0.0
    for term in _TAYLOR:
        total = total * rest + term
    return total * np.int64((np.int64(twos) + 1023) << 52).view(np.float64)


_ATANH = tuple(2 / n for n in range(17, 0, -2))


@scalar
def ln(x: float) -> float:
    """For a positive x, likewise: with x = m·2^n and m near 1, ln m is 2·atanh((m − 1)/(m + 1))."""
    bits = np.float64(x).view(np.int64)
    n = (bits - 0x3FE6A09E667F3BCD) >> 52  # The constant is √½.
    m = np.int64(bits - (n << 52)).view(np.float64)
    ratio, total = (m - 1) / (m + 1), 0.0
    for term in _ATANH:
        total = total * ratio * ratio + term
    return n * 0.6931471805599453 + ratio * total


@scalar
def power(base: float, exponent: float) -> float:
    return exp(exponent * ln(base))


@scalar
def select(condition: float, then: float, otherwise: float) -> float:
    return then if condition != 0 else otherwise


@scalar
def tanh(x: float) -> float:
    return 1 - 2 / (exp(2 * x) + 1)


@scalar
def cosh(x: float) -> float:
    grown = exp(x)
    return (grown + 1 / grown) / 2


@scalar
def sinh(x: float) -> float:
    grown = exp(x)
    return x + x**3 / 6 + x**5 / 120 if abs(x) < 0.02 else (grown - 1 / grown) / 2
