"""The three libraries that read tokenizer.json, behind one call, and the comparison of each with the encoder."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from support import require
from swe_tokenizer import SWEEncoder
from swe_tokenizer.export import build_tokenizer_json

HERE = Path(__file__).parent
# Every text, spelling and runtime for every vocabulary takes many minutes, so an ordinary run samples some of them.
EXHAUSTIVE = bool(os.environ.get("SWE_TEST_EXHAUSTIVE"))
INSTALLED, VERSION_1, JAVASCRIPT = "installed", "tokenizers1", "javascript"


class RuntimeRefusedError(Exception):
    """The other process could not load or run a file."""


class Case(NamedTuple):
    encoder: SWEEncoder
    clean: bool
    texts: list[str]
    token_strings: str = "tags"


def load(encoder, **options):
    return Tokenizer.from_str(json.dumps(build_tokenizer_json(encoder, **options)))


def run(runtime, jobs):
    """For each job {"file", "texts", "ids"}, return {"ids": of the texts, "decoded": from the ids}."""
    if runtime == INSTALLED:
        return [_run_here(job) for job in jobs]
    environment = dict(os.environ)
    if runtime == VERSION_1:
        python = os.environ.get("SWE_TEST_TOKENIZERS1_PYTHON")
        require(python, "needs SWE_TEST_TOKENIZERS1_PYTHON, an interpreter that has tokenizers 1.0")
        command = [python, HERE / "run_tokenizers1.py"]
    else:
        environment["NODE_PATH"] = os.environ.get("SWE_TEST_NODE_MODULES", "")
        require(
            environment["NODE_PATH"] and shutil.which("node"),
            "needs node, and SWE_TEST_NODE_MODULES naming a node_modules folder with @huggingface/tokenizers",
        )
        command = ["node", HERE / "run_javascript.cjs"]
    done = subprocess.run(command, input=json.dumps(jobs).encode(), capture_output=True, env=environment)
    if done.returncode:
        raise RuntimeRefusedError(done.stderr.decode())
    return json.loads(done.stdout)


def _run_here(job):
    tokenizer = Tokenizer.from_str(job["file"])
    return {
        "ids": [encoding.ids for encoding in tokenizer.encode_batch_fast(job["texts"])],
        "decoded": tokenizer.decode_batch(job["ids"], skip_special_tokens=False),
    }


def assert_exact(runtime, cases, *, every_id=False):
    """Assert that the runtime gives the encoder's ids for each text, and the encoder's text for those ids."""
    target = "js" if runtime == JAVASCRIPT else "rust"
    expected, jobs = [], []
    for encoder, clean, texts, token_strings in cases:
        expected.append(encoder.encode_batch(texts, clean=clean))
        # A typed byte tag can make a run that is not UTF-8, which the libraries mend in their own way.
        loses_text = encoder.vocabulary.rules.loses_text
        decodable = [ids for ids in expected[-1] if not loses_text or "\ufffd" not in encoder.decode(ids)]
        decodable += [[id_] for id_ in range(len(encoder))] if every_id else []
        file = json.dumps(build_tokenizer_json(encoder, clean=clean, target=target, token_strings=token_strings))
        jobs.append({"file": file, "texts": texts, "ids": decodable})
    for number, (case, wanted, job, found) in enumerate(zip(cases, expected, jobs, run(runtime, jobs), strict=True)):
        wrong = [text for text, a, b in zip(case.texts, wanted, found["ids"], strict=True) if a != b]
        assert not wrong, f"case {number}, clean={case.clean}: {len(wrong)} differ, as {min(wrong, key=len)!r:.300}"
        for ids, text in zip(job["ids"], found["decoded"], strict=True):
            assert text == case.encoder.decode(ids), f"case {number}: {ids[:30]}"


def assert_offsets(tokenizer, encoder, texts, clean):
    """Assert that offsets are the encoder's, less what a token's last character absorbed, and each piece is a word."""
    tokens = encoder.vocabulary.tokens
    for text, found in zip(texts, tokenizer.encode_batch(texts), strict=True):
        ids, spans = encoder.encode_with_offsets(text, clean=clean)
        assert [start for start, _ in found.offsets] == [start for start, _ in spans], text
        for id_, (_, end), (start, true_end) in zip(ids, found.offsets, spans, strict=True):
            if end != true_end and encoder.vocabulary.rules.compositions:
                assert encoder.normalize(text[start:end][-1:] + text[end:true_end])[1:] == "", text
            elif end != true_end:
                assert (len(tokens[id_]), end) == (1, start + 1), text
        starts = {start: word for word, start in enumerate(dict.fromkeys(start for start, _ in spans))}
        assert found.word_ids == [starts[start] for start, _ in spans], text
