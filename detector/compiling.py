"""How kernels are compiled, and where the machine code is kept between runs."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Record: TypeAlias = Any  # one element of a structured array; kernels read its fields as attributes
Records: TypeAlias = NDArray[np.void]
Function = TypeVar("Function", bound=Callable[..., Any])

_SCRATCH = 256  # floats in an array to work in: at least the widest table or window

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",  # a check for division by zero would stop vectorisation
    # Every fast-math flag but the two that assume away NaN and infinity: NaN is a missing value.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    # Kernels allocate nothing, so they need no reference counts, which cost more than the maths.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INNER = _OPTIONS | {"no_cpython_wrapper": True}  # saves compiling; Python must not call these


def _cache_folder() -> str:
    # numba checks only the file that defines a cached function, not the files that it calls into.
    digest = hashlib.sha256()
    package = Path(__file__).parent
    for source in sorted(package.rglob("*.py")):
        if not source.is_relative_to(package / "fits"):  # their kernels call into no other file
            digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("switchpoint")
    return str(Path(root, digest.hexdigest()[:16]))


_CACHE_FOLDER = _cache_folder()


def kernel(function: Function) -> Function:
    """Compile a function that other kernels call."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def subroutine(function: Function) -> Function:
    """Compile a kernel that is too long, or too widely called, to copy into each caller."""
    # Left unsaid, `forceinline` would be inherited from the caller.
    return cast(Function, numba.njit(forceinline=False, **_INNER)(function))


def template(function: Function) -> Function:
    """Compile a function that takes kernels as arguments.

    It is pasted into its caller, where those arguments become constants and can be cached.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all of numba's compiler, and scipy.linalg.

    That is a third of a short command's time. Code that allocates nothing needs none of it.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def entry_point(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS | options)(function)
    # numba reads the folder when it makes a cache; other users of numba keep their own.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = theirs
    return cast(Function, dispatcher)


def unreordered(function: Function) -> Function:
    """An entry point whose arithmetic is done just as written, since it tracks its own rounding."""
    return entry_point(function, fastmath=False)


def _scratch(_: Any) -> Any:
    """An array to work in, with no set contents. It is on the caller's stack: never return it."""

    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        array = context.make_array(signature.return_type)(context, builder)
        data = cgutils.alloca_once(builder, context.get_data_type(numba.float64), _SCRATCH)
        shape, strides = [cgutils.intp_t(_SCRATCH)], [cgutils.intp_t(8)]
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=8, meminfo=None
        )
        return array._getvalue()

    return numba.float64[::1](), generate


scratch: Callable[[], Floats] = intrinsic(_scratch)


def in_python(function: Callable[..., Any], memory: Record, *arrays: Floats) -> Any:
    """Run a kernel's own Python, which applies its formula to whole arrays and compiles nothing."""
    fields = SimpleNamespace(**{name: memory[name] for name in memory.dtype.names})
    return cast(Any, function).py_func(fields, *arrays)
