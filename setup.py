"""The parts of the build that pyproject.toml cannot state: the optional C matcher and the data package."""

import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup

SOURCES = Path("swe_tokenizer/matcher/csrc")
# Free-threaded Python has no stable ABI, so there the matcher is built for the one version.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    packages=[*find_packages(include=["swe_tokenizer*"]), "swe_tokenizer.vocab"],
    package_dir={"swe_tokenizer": "swe_tokenizer", "swe_tokenizer.vocab": "vocab"},
    ext_modules=[
        Extension(
            "swe_tokenizer.matcher._native",
            sources=sorted(path.as_posix() for path in SOURCES.glob("*.c")),
            depends=sorted(path.as_posix() for path in SOURCES.glob("*.h")),
            # On Windows, Python's headers do not know by themselves that the interpreter is free-threaded.
            define_macros=[("Py_LIMITED_API", "0x030B0000") if STABLE_ABI else ("Py_GIL_DISABLED", "1")],
            py_limited_api=STABLE_ABI,
            # Many Pythons pass -O2, at which GCC leaves the matcher's loops without vector instructions.
            extra_compile_args=[] if sys.platform == "win32" else ["-O3"],
            optional=True,  # With no compiler the install goes on, and the Python matcher runs.
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
