"""How kernels are compiled and cached, and how long that took."""

import hashlib
import re
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event

_numba: Any = numba  # its stubs leave out the cache folder and some options
_ENGINE = Path(__file__).parent
_CACHE = Path(_numba.config.CACHE_DIR or platformdirs.user_cache_dir("dustlab"))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL and keep the machine code in the user's cache."""
    return _compile(function)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be reordered, so that they run in vector registers.

    Other kernels inline it. A call could reach either of two copies, which round differently, and which
    one would depend on whether the code came from the cache.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"}, forceinline=True)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes no array, and so need not count references to those that it hands on."""
    return _compile(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """A small function that kernels call at no cost."""
    return _numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # numba only notices edits to a kernel's own file. Naming the folder after all the source that
    # the kernel can reach keeps an upgrade from running stale code.
    folder = _CACHE / _source_digest(Path(function.__code__.co_filename))
    usual, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(folder)
    try:
        return _numba.njit(nogil=True, cache=True, error_model="numpy", **options)(function)
    finally:
        _numba.config.CACHE_DIR = usual


@cache
def _source_digest(path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    modules = re.findall(r"^from dust_engine\.([\w.]+) import", source, re.MULTILINE)
    imported = [_ENGINE.joinpath(*module.split(".")).with_suffix(".py") for module in modules]
    digests = [_source_digest(file) for file in imported if file.exists()]
    return hashlib.sha256("".join([source, *digests]).encode()).hexdigest()[:16]


class _CompilerClock(event.Listener):
    """Time spent compiling or loading kernels, which timings leave out and the page announces."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depths: dict[int, int] = {}
        self._cpu_seconds: dict[int, float] = {}
        self.wall_seconds = 0.0
        self._busy_since = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._depths)

    def thread_seconds(self) -> float:
        return self._cpu_seconds.get(threading.get_ident(), 0.0)

    def on_start(self, _: event.Event) -> None:
        thread = threading.get_ident()
        with self._lock:
            if not self._depths:
                self._busy_since = time.perf_counter()
            if thread not in self._depths:
                self._cpu_seconds[thread] = self.thread_seconds() - time.thread_time()
            self._depths[thread] = self._depths.get(thread, 0) + 1

    def on_end(self, _: event.Event) -> None:
        thread = threading.get_ident()
        with self._lock:
            self._depths[thread] -= 1
            if not self._depths[thread]:
                del self._depths[thread]
                self._cpu_seconds[thread] += time.thread_time()
            if not self._depths:
                self.wall_seconds += time.perf_counter() - self._busy_since


compiler = _CompilerClock()
event.register("numba:compiler_lock", compiler)
