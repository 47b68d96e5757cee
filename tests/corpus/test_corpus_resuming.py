import hashlib
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from corpus_support import COMMAND, contents, expected_ids, json_lines, run, sample_texts, stored_ids, write

from support import make_encoder, require_module, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import encode_corpus, jobs, merge_shards

TEXTS = sample_texts(150)
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, signals and resource limits")


@pytest.fixture
def watched(monkeypatch, small_blocks):
    """Lists the jobs that are done, and interrupts the run the first time that job 3 comes up."""
    done, pending, original = [], {3}, jobs.JobEncoder.write

    def work(self, job, *arguments):
        if job.number in pending:
            pending.clear()
            raise KeyboardInterrupt
        done.append(job.number)
        original(self, job, *arguments)

    monkeypatch.setattr(jobs.JobEncoder, "write", work)
    return done


@pytest.fixture
def interrupted(tmp_path, encoder, watched):
    """The arguments of a run that stopped after three shards."""
    source = write(tmp_path / "in" / "a.jsonl", json_lines(TEXTS))
    arguments = {"inputs": source.parent, "output": tmp_path / "out" / "a.npz", "encoder": encoder, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        encode_corpus(**arguments)
    assert watched == [0, 1, 2]
    assert os.listdir(tmp_path / "out") == [".a.npz.partial"]
    watched.clear()
    return arguments


def test_only_unfinished_and_damaged_shards_are_done_again(tmp_path, encoder, interrupted, watched):
    shard = tmp_path / "out" / ".a.npz.partial" / "000001.shard"
    write(shard, shard.read_bytes()[:-40] + bytes(40))
    encode_corpus(**interrupted)
    assert watched[:3] == [1, 3, 4]
    assert stored_ids(interrupted["output"]) == expected_ids(encoder, TEXTS)
    encode_corpus(**interrupted | {"output": tmp_path / "fresh" / "a.npz"})
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


@pytest.mark.parametrize(
    "change",
    [
        {"clean": True},
        {"dropout": 0.1},
        {"seed": 1},
        {"split_special_tokens": False},
        {"field": "body"},
        {"encoding": "cp932"},
        {"input_format": "lines"},
        {"skip_bad": True},
        {"keep_line_ends": True},
        {"combine": 5},
        {"encoder": make_encoder(tiny_rows("v1"))},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_options_are_refused(tmp_path, interrupted, change):
    before = contents(tmp_path / "out")
    name = next(iter(change)).replace("encoder", "vocabulary")
    with pytest.raises(ValueError, match=f"cannot resume.*{name} changed.*--restart"):
        encode_corpus(**interrupted | change)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("change", ["added", "edited", "edited, with its date put back"])
def test_changed_inputs_are_refused_until_restart(tmp_path, encoder, interrupted, change):
    source = tmp_path / "in" / "a.jsonl"
    status = source.stat()
    time.sleep(0.02)
    if change == "added":
        texts = [*TEXTS, "今日"]
        write(tmp_path / "in" / "b.txt", "今日")
    else:
        texts = [text.replace("abc", "xyz") for text in TEXTS]
        write(source, json_lines(texts))
        if change != "edited":
            os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(ValueError, match="the inputs changed"):
        encode_corpus(**interrupted)
    encode_corpus(**interrupted, restart=True)
    assert stored_ids(interrupted["output"]) == expected_ids(encoder, texts)


def test_an_option_that_is_dropped_is_refused(tmp_path, encoder, watched):
    source = write(tmp_path / "a.jsonl", json_lines(TEXTS))
    with pytest.raises(KeyboardInterrupt):
        encode_corpus(source, tmp_path / "a.bin", encoder, workers=1, keep_line_ends=True)
    with pytest.raises(ValueError, match=": the option keep_line_ends changed"):
        encode_corpus(source, tmp_path / "a.bin", encoder, workers=1)


@pytest.mark.parametrize(
    ("format", "digest"),
    [("jsonl", "bbda60cac4770ac5"), ("lines", "adc0effe82619b96"), ("parquet", "2b4c15975f0d8521")],
)
def test_a_run_leaves_the_plan_and_shards_that_release_0_2_0_left(tmp_path, watched, format, digest):
    """So a run that it began can be resumed. The expected values are from that release."""
    source = tmp_path / f"a.{format}"
    if format == "parquet":
        table = require_module("pyarrow").table({"text": TEXTS})
        require_module("pyarrow.parquet").write_table(table, source, row_group_size=40)
    else:
        write(source, json_lines(TEXTS) if format == "jsonl" else "\n".join(TEXTS))
    input_format = "lines" if format == "lines" else None
    with pytest.raises(KeyboardInterrupt):
        encode_corpus(source, tmp_path / "a.bin", SWEEncoder.bundled("swe-8k"), workers=1, input_format=input_format)
    left = contents(tmp_path / ".a.bin.partial")
    shards = b"".join(left[f"00000{number}.shard"] for number in range(3))
    assert hashlib.sha256(shards).hexdigest().startswith(digest)
    plan = json.loads(left["plan.json"])
    assert plan["the shard layout"] == [2, 1, 512, 32768]
    options = [name.removeprefix("the option ") for name in plan if name.startswith("the option ")]
    assert " ".join(options) == "clean dropout seed split_special_tokens field encoding input_format skip_bad txt_only"


def test_an_unfinished_run_cannot_be_merged(tmp_path, interrupted):
    with pytest.raises(ValueError, match="unfinished `encode`"):
        merge_shards(tmp_path / "out" / ".a.npz.partial", tmp_path / "b.bin")


def test_a_pipe_resumes_only_with_the_same_content(tmp_path, encoder, watched, monkeypatch):
    def encode(texts):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json_lines(texts).encode())))
        encode_corpus("-", tmp_path / "a.bin", encoder, workers=1)

    with pytest.raises(KeyboardInterrupt):
        encode(TEXTS)
    with pytest.raises(ValueError, match="the piped input changed"):
        encode([text.replace("abc", "xyz") for text in TEXTS])
    encode(TEXTS)
    assert watched == list(range(len(watched)))
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, TEXTS)


def test_a_file_that_changes_during_the_run_is_refused(tmp_path, encoder, monkeypatch):
    source, original = write(tmp_path / "a.txt", "今日"), jobs.JobEncoder.__call__
    monkeypatch.setattr(
        jobs.JobEncoder, "__call__", lambda *arguments: write(source, "今日は") and original(*arguments)
    )
    with pytest.raises(ValueError, match=r"a\.txt: it changed while"):
        encode_corpus(source, tmp_path / "a.bin", encoder)
    assert list(contents(tmp_path)) == ["a.txt"]


def spawning_script(folder, guard):
    """Run a user's script where processes are spawned, as on macOS and Windows."""
    write(folder / "a.jsonl", json_lines(TEXTS) * 50)
    script = f"""
import multiprocessing
from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import encode_corpus
multiprocessing.set_start_method("spawn", force=True)
if {guard}:
    encode_corpus("a.jsonl", "a.bin", SWEEncoder.bundled(), workers=2)
"""
    command = [sys.executable, write(folder / "script.py", script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)


def test_spawned_workers(tmp_path):
    assert spawning_script(tmp_path, '__name__ == "__main__"').stderr == ""
    assert stored_ids(tmp_path / "a.bin") == expected_ids(SWEEncoder.bundled(), TEXTS) * 50


def test_a_script_without_the_guard_stops_and_names_it(tmp_path):
    result = spawning_script(tmp_path, "True")
    assert result.returncode == 1
    assert 'if __name__ == "__main__":' in result.stderr.splitlines()[-1]
    assert sorted(contents(tmp_path)) == ["a.jsonl", "script.py"]


@linux
def test_ctrl_c_while_spawned_workers_start_shows_no_traceback_of_theirs(tmp_path):
    write(tmp_path / "a.jsonl", json_lines(TEXTS) * 50)
    script = """
import multiprocessing, os, signal
if __name__ != "__main__":
    os.killpg(0, signal.SIGINT)  # as a terminal does, while this worker is still importing
else:
    from swe_tokenizer.cli import group
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.set_start_method("spawn")
    group(["encode", "a.jsonl", "-o", "a.bin", "--vocab=swe-8k", "--workers=2", "--quiet"])
"""
    command = [sys.executable, write(tmp_path / "script.py", script)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, start_new_session=True)
    assert (result.returncode, result.stderr.strip()) == (130, "Interrupted.")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture(scope="module")
def big(tmp_path_factory, encoder):
    """Several real-sized shards of input, and the files that it gives."""
    folder = tmp_path_factory.mktemp("big")
    data = json_lines(sample_texts(100, words=500)).encode() * 90
    encode_corpus(write(folder / "a.jsonl", data), folder / "out" / "a.bin", encoder)
    return data, contents(folder / "out")


@linux
@pytest.mark.parametrize("event", ["Ctrl-C", "SIGKILL", "SIGTERM", "worker killed"])
def test_a_stopped_command_leaves_no_process_loses_nothing_and_resumes(tmp_path, encoder, vocab_file, big, event):
    data, finished = big
    out = tmp_path / "out"
    encode_corpus(write(tmp_path / "a.txt", "今日"), out / "a.bin", encoder)
    earlier = contents(out)
    arguments = ["encode", "-", "-o", str(out / "a.bin"), "--vocab", str(vocab_file)]
    shard = out / ".a.bin.partial" / "000000.shard"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background job ignores Ctrl-C, and so would the command.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *arguments, "--workers", "2"], start_new_session=True, **pipes) as child:
        child.stdin.write(data[: 7 << 20])
        child.stdin.flush()
        wait_for(shard.exists)
        workers = list(map(int, Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()))
        assert len(workers) == 2
        if event == "Ctrl-C":
            assert "another run is writing" in run(*arguments, "--restart", input=b"text").stderr
            os.killpg(child.pid, signal.SIGINT)
        elif event == "worker killed":
            os.kill(workers[0], signal.SIGKILL)
        else:
            child.send_signal(getattr(signal, event))
        errors = child.communicate(data[7 << 20 :], timeout=60)[1].decode()
    assert child.returncode == {"Ctrl-C": 130, "SIGKILL": -9, "SIGTERM": -15, "worker killed": 1}[event]
    assert "Traceback" not in errors
    assert ("a worker was killed by signal 9" in errors) == (event == "worker killed")
    wait_for(lambda: not any(map(is_running, workers)))
    assert contents(out).items() >= earlier.items()
    assert shard.exists()

    assert run(*arguments, "--workers", "3", input=data).returncode == 0
    assert contents(out) == finished


@linux
@pytest.mark.parametrize("room", [1 << 20, 7 << 20], ids=["for no shard", "for shards only"])
def test_a_full_disk_loses_nothing(tmp_path, encoder, vocab_file, big, room):
    import resource

    data, finished = big
    out = tmp_path / "out"
    encode_corpus(write(tmp_path / "a.txt", "今日"), out / "a.bin", encoder)
    earlier = contents(out)
    arguments = ["encode", write(tmp_path / "a.jsonl", data), "-o", out / "a.bin", "--vocab", vocab_file]
    result = run(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert result.returncode == 1
    assert "make room" in result.stderr
    assert "a.bin" in result.stderr
    assert contents(out).items() >= earlier.items()
    assert run(*arguments).returncode == 0
    assert contents(out) == finished
