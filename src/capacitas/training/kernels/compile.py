"""How kernels are compiled: without the GIL, and cached on disk where that is possible."""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from llvmlite import binding

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Kernels allocate nothing, so numba's reference counting (_nrt) would only slow their calls to helpers.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "_nrt": False,
}
HELPER_OPTIONS = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
# The first and last releases with which the short cut in `_cache` was tested.
_TESTED_NUMBA = (0, 62), (0, 68)


def _cache_key() -> str:
    """What the machine code depends on, and numba's file names leave out.

    numba misses edits to helpers in other files. It lists all CPUs in one index without a lock, so two that compile
    at once can each be handed the other's code.
    """
    config: Any = numba.config
    cpu, features = config.CPU_NAME, config.CPU_FEATURES
    if features is None:
        with suppress(RuntimeError):  # LLVM cannot always tell.
            features = binding.get_host_cpu_features().flatten()
    target = binding.get_process_triple(), binding.get_host_cpu_name() if cpu is None else cpu, features
    training = Path(__file__).parents[1]
    paths = sorted(path for folder in ("kernels", "channels") for path in (training / folder).glob("*.py"))
    versions = repr((target, bool(config.ENABLE_AVX), numba.__version__)).encode()
    return hashlib.sha256(versions + b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


_CACHE_KEY = _cache_key()


def _cache(function: Callable[..., Any]) -> Any:
    """numba's disk cache, half a second quicker to load from, and harmless when a file is damaged or the disk fails."""
    from numba.core.caching import FunctionCache
    from numba.core.serialize import dumps

    class SafeCache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            with suppress(Exception):
                if _TESTED_NUMBA[0] <= numba.version_info.short <= _TESTED_NUMBA[1]:
                    # numba would first import all that it can compile, which kernels do not need.
                    return self._load_overload(signature, context)
                return super().load_overload(signature, context)
            return None

        def save_overload(self, signature: Any, compiled: Any) -> None:
            with suppress(Exception):
                try:
                    super().save_overload(signature, compiled)
                except Exception:  # numba reads the index before it writes it, so a damaged one has to be emptied.
                    self.flush()
                    super().save_overload(signature, compiled)

    cache: Any = SafeCache(function)
    # For zlib's checksum: damaged machine code would crash the process.
    reduce, rebuild = cache._impl.reduce, cache._impl.rebuild
    cache._impl.reduce = lambda compiled: zlib.compress(dumps(reduce(compiled)), 0)
    cache._impl.rebuild = lambda context, data: rebuild(context, pickle.loads(zlib.decompress(data)))
    return cache


def helper(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a function that only kernels call."""
    return cast(Callable[Arguments, Result], numba.njit(**HELPER_OPTIONS)(function))


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a function that Python calls."""
    # The cache's files are named after the function.
    function.__qualname__ += f"_{_CACHE_KEY}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    # No folder for the cache can be written, or a new numba has moved its private parts.
    with suppress(RuntimeError, ImportError, AttributeError):
        compiled._cache = _cache(function)
    return cast(Callable[Arguments, Result], compiled)
