"""The main job, for an installed copy: `python -I main_job.py BACKEND`. Wheel builds and .ci/installs run it."""

import subprocess
import sys
import sysconfig
import tempfile
import warnings
from importlib import metadata
from pathlib import Path

from transformers import AutoTokenizer

import swe_tokenizer
from swe_tokenizer import SWETokenizer, SWETokenizerFast

TEXTS = {"swe-32k": "今日は日曜焼き肉定食をたべる", "swe-lossless-32k": "髙橋です👎 CO₂は❌"}
COMMAND = Path(sysconfig.get_path("scripts"), "swe-tokenizer")

expected_backend = sys.argv[1]
assert expected_backend == swe_tokenizer.BACKEND, swe_tokenizer.BACKEND
assert "site-packages" in Path(swe_tokenizer.__file__).parts, swe_tokenizer.__file__
files = [file.parts for file in metadata.files("swe-tokenizer")]
assert {parts[0] for parts in files if not parts[0].endswith(".dist-info")} == {"swe_tokenizer", ".."}
assert ("swe_tokenizer", "py.typed") in files

with warnings.catch_warnings(record=True) as caught, tempfile.TemporaryDirectory() as folder:
    warnings.simplefilter("always")
    for name, text in TEXTS.items():
        SWETokenizer.from_bundled(name).save_pretrained(Path(folder, name))
        tokenizer = AutoTokenizer.from_pretrained(Path(folder, name))
        ids = tokenizer.encode(text)
        assert type(tokenizer) is SWETokenizer
        assert tokenizer.decode(ids) == text
        assert SWETokenizerFast.from_pretrained(Path(folder, name)).encode(text) == ids
        assert (
            list(map(int, subprocess.check_output([COMMAND, "tokenize", "--vocab", name, "--ids", text]).split()))
            == ids
        )
        print(name, ids)
assert sum("C matcher" in str(warning.message) for warning in caught) == (expected_backend == "python")
