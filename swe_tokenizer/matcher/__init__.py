"""The matcher: the C extension where it was built, otherwise the Python one."""

import os
import warnings
from functools import cache
from typing import Literal

from .filling import fill_in_python as fill
from .python import PythonMatcher
from .sieve import sift_in_python as sift
from .stretches import split_in_python as split_at_stretches
from .tables import Matcher, Tables

__all__ = ["BACKEND", "fill", "make_matcher", "sift", "split_at_stretches"]

BACKEND: Literal["native", "python"] = "python"
_import_error: ImportError | None = None

if os.environ.get("SWE_TOKENIZER_BACKEND") != "python":
    try:
        from ._native import NativeMatcher, fill, sift, split_at_stretches

        BACKEND = "native"
    except ImportError as error:
        _import_error = error


@cache
def _warn_once() -> None:
    warnings.warn(
        f"swe-tokenizer's C matcher is not available ({_import_error}), so the Python one runs: the same ids, "
        "much more slowly. Install a C compiler and reinstall swe-tokenizer, or set SWE_TOKENIZER_BACKEND=python "
        "to silence this.",
        RuntimeWarning,
        stacklevel=4,
    )


def make_matcher(tables: Tables) -> Matcher:
    if BACKEND == "native":
        return NativeMatcher(tables)
    if _import_error:
        _warn_once()
    return PythonMatcher(tables)
