"""Two changes to Numba's own way of working, which halve the first compile and shorten every later start."""

import logging
import sys
from typing import Any

import numba.experimental.function_type  # noqa: F401  (It lets a device's kernel be passed to the solver.)
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys


class _Unoptimised(JITCodeLibrary):
    """Hands a function's code to its callers as it is, and makes no machine code of its own."""

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps this copy for the callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class InnerCompiler(Compiler):
    """For a function that only compiled code calls. It is left for the entry point to optimise and assemble.

    Numba would do that for each function, and then again in each of its callers.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class QuickCache(FunctionCache):
    """Loads compiled code without importing the rest of the compiler, which brings in SciPy's linear algebra."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class SolverCache(QuickCache):
    """Tells a user at a terminal why the first run is slow."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := super().load_overload(signature, context)) is None and sys.stderr and sys.stderr.isatty():
            logging.getLogger("spicesim").warning("compiling a solver for this machine, which is done only once")
        return found
