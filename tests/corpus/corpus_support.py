"""What the corpus tests share."""

import json
import random
import subprocess
import sys

from click.testing import CliRunner

from swe_tokenizer.cli import group
from swe_tokenizer.corpus import jobs, read_corpus

COMMAND = [sys.executable, "-m", "swe_tokenizer"]
_WORDS = [
    "今日は",
    "天気です。",
    "すもも",
    "ますもも",
    "慶應",
    "ｶﾞｲﾄﾞ",
    "\n",
    " ",
    "abc",
    "😀",
    "𩸽",
    "<|endoftext|>",
    "100円",
]


def sample_texts(count, words=30, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(_WORDS, k=rng.randint(0, words))) for _ in range(count)]


def json_lines(texts, field="text"):
    return "".join(json.dumps({"id": 1, field: text}, ensure_ascii=False) + "\n" for text in texts)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def expected_ids(encoder, texts, **options):
    end = encoder.vocabulary.ids["<|endoftext|>"]
    return [[*encoder.encode(text, **{"split_special_tokens": True} | options), end] for text in texts]


def stored_ids(path, encoder=None):
    return [ids.tolist() for ids in read_corpus(path, encoder)]


def contents(folder):
    """Every file under `folder`, hidden ones too, with its bytes."""
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def interrupt_at(monkeypatch, number):
    """Press Ctrl-C the first time that this job comes up. Gives the list of the jobs that are then encoded."""
    done, pending, original = [], {number}, jobs.JobEncoder.write

    def write_job(self, job, *arguments):
        if job.number in pending:
            pending.clear()
            raise KeyboardInterrupt
        done.append(job.number)
        original(self, job, *arguments)

    monkeypatch.setattr(jobs.JobEncoder, "write", write_job)
    return done


def call(*arguments, input=None):
    return CliRunner().invoke(group, list(map(str, arguments)), input=input, catch_exceptions=False)


def run(*arguments, input=b"", **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], input=input, capture_output=True, timeout=120, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert "Traceback" not in result.stderr
    return result
