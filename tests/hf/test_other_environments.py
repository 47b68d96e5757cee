"""Folders in interpreters that have only transformers, one of each major version."""

import itertools
import json
import os
import subprocess

import pytest
from transformers import AutoConfig

from support import ROOT, require
from swe_tokenizer import SWETokenizer, SWETokenizerFast

TEXTS = ["ますもも SP 慶應ｶﾞ😀\r\n1円<extra><|endoftext|>", "é[MASK]"]
SCRIPT = """
import importlib.util, json, sys
package, texts, folders = json.load(sys.stdin)
assert not importlib.util.find_spec("swe_tokenizer")
if package:
    sys.path.insert(0, package)
    import swe_tokenizer.hf
from transformers import AutoTokenizer
results = []
for folder, options in folders:
    tok = AutoTokenizer.from_pretrained(folder, **options)
    out = tok(*texts)
    text = tok.decode(out["input_ids"], skip_special_tokens=True)
    results.append([type(tok).__name__, dict(out), text, len(tok), tok.pad_token_id])
    if package:
        tok.save_pretrained(folder + "-again")
print(json.dumps(results))
"""


@pytest.fixture(params=[0, 1], ids=["transformers 4.57", "transformers 5"])
def load(request, tmp_path):
    pythons = os.environ.get("SWE_TEST_BARE_PYTHONS", "").split(os.pathsep)
    require(len(pythons) == 2, "needs SWE_TEST_BARE_PYTHONS; see docs/developing.md")

    def load(folders, with_package):
        job = json.dumps([with_package and str(ROOT), TEXTS, folders])
        environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")}
        command = [pythons[request.param], "-I", "-c", SCRIPT]
        return json.loads(
            subprocess.run(command, input=job, text=True, stdout=subprocess.PIPE, env=environment, check=True).stdout
        )

    return load


def saved(cls, files, folder, model_type, **options):
    tok = cls(*files, style="bert" if model_type == "bert" else "gpt2", do_clean_text=files[1] is not None)
    tok.add_tokens(["すもも", "SP"])
    tok.add_special_tokens({"additional_special_tokens": ["<extra>"]})
    tok.save_pretrained(folder, **options)
    if model_type:
        AutoConfig.for_model(model_type).save_pretrained(folder)
    out = tok(*TEXTS)
    return [dict(out), tok.decode(out["input_ids"], skip_special_tokens=True), len(tok), tok.pad_token_id]


def test_a_folder_needs_neither_the_package_nor_remote_code(load, tiny_files, tmp_path):
    folders, expected = [], []
    model_types = (None, "bert", "gpt2", "gpt_neox_japanese", "llama", "qwen2")
    cases = [(rule_set, model_type) for rule_set in ("v2", "bundled") for model_type in model_types]
    cases += [(rule_set, "llama") for rule_set in tiny_files if rule_set not in ("v2", "bundled")]
    for index, ((rule_set, model_type), portable) in enumerate(itertools.product(cases, (True, False))):
        folder = tmp_path / str(index)
        expected += [saved(SWETokenizer, tiny_files[rule_set], folder, model_type, portable=portable)] * 2
        folders += [(str(folder), {}), (str(folder), {"trust_remote_code": True})]
    assert [result[1:] for result in load(folders, with_package=False)] == expected


def test_folders_cross_major_versions_both_ways(load, tiny_files, tmp_path):
    cases = [(cls, model_type) for cls in (SWETokenizer, SWETokenizerFast) for model_type in ("bert", "gpt2")]
    folders = [tmp_path / f"{cls.__name__}_{model_type}" for cls, model_type in cases]
    expected = [
        [cls.__name__, *saved(cls, tiny_files["v2"], folder, model_type)]
        for (cls, model_type), folder in zip(cases, folders, strict=True)
    ]
    assert load([(str(folder), {}) for folder in folders], with_package=True) == expected
    for (cls, _), folder, (_, out, *_) in zip(cases, folders, expected, strict=True):
        assert dict(cls.from_pretrained(f"{folder}-again")(*TEXTS)) == out
