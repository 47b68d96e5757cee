import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from corpus_support import (
    COMMAND,
    contents,
    expected_ids,
    interrupt_at,
    json_lines,
    run,
    sample_texts,
    stored_ids,
    write,
)

from support import make_encoder, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.corpus import encode_corpus, jobs, merge_shards

TEXTS = sample_texts(150)
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, signals and resource limits")


@pytest.fixture
def watched(monkeypatch, small_blocks):
    """Lists the jobs that are done, and interrupts the run the first time that job 3 comes up."""
    return interrupt_at(monkeypatch, 3)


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
def test_changed_inputs_are_encoded_anew(tmp_path, encoder, interrupted, change):
    source = tmp_path / "in" / "a.jsonl"
    status = source.stat()
    if change == "added":
        texts = ["今日", *TEXTS]
        write(tmp_path / "in" / "0.txt", "今日")
    else:
        texts = [text.replace("abc", "xyz") for text in TEXTS]
        write(source, json_lines(texts))
        if change != "edited":
            os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    encode_corpus(**interrupted)
    assert stored_ids(interrupted["output"]) == expected_ids(encoder, texts)


def test_another_way_of_reading_is_encoded_anew(encoder, interrupted):
    encode_corpus(**interrupted, input_format="lines")
    assert stored_ids(interrupted["output"]) == expected_ids(encoder, json_lines(TEXTS).splitlines())


@pytest.mark.parametrize("files", [1, 30])
@pytest.mark.parametrize("remedy", ["mend", "skip"])
def test_a_bad_last_line_costs_only_the_last_job(tmp_path, encoder, monkeypatch, small_blocks, files, remedy):
    done, size = interrupt_at(monkeypatch, None), len(TEXTS) // files
    for number in range(files):
        last = write(tmp_path / "in" / f"{number:02}.jsonl", json_lines(TEXTS[number * size :][:size]))
    good = last.read_bytes()
    write(last, good + b"broken\n")
    with pytest.raises(ValueError, match="broken JSON"):
        encode_corpus(tmp_path / "in", tmp_path / "out/a.bin", encoder, workers=1)
    failed = done[-1]
    done.clear()
    if remedy == "mend":
        write(last, good)
    for folder in ("out", "fresh"):
        encode_corpus(tmp_path / "in", tmp_path / folder / "a.bin", encoder, workers=1, skip_bad=remedy == "skip")
    assert done[:2] == [failed, 0] and failed > 3
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_what_an_earlier_run_skipped_stops_a_run_that_skips_nothing(tmp_path, encoder, watched):
    source = write(tmp_path / "a.jsonl", "broken\n" + json_lines(TEXTS))
    with pytest.raises(KeyboardInterrupt):
        encode_corpus(source, tmp_path / "a.bin", encoder, workers=1, skip_bad=True)
    with pytest.raises(ValueError, match="line 1: broken JSON"):
        encode_corpus(source, tmp_path / "a.bin", encoder, workers=1)


@pytest.mark.parametrize("has_earlier", [False, True])
@pytest.mark.parametrize("name", ["a.bin.manifest.json", "a.idx", "a.bin"])
def test_a_run_that_dies_between_the_final_renames_resumes(tmp_path, encoder, monkeypatch, name, has_earlier):
    output, replace = tmp_path / "out/a.bin", os.replace
    if has_earlier:
        encode_corpus(write(tmp_path / "a.txt", "今日"), output, encoder)

    def dying(source, destination):
        if destination == output.with_name(name):
            raise SystemExit
        replace(source, destination)

    source = write(tmp_path / "a.jsonl", json_lines(TEXTS))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(os, "replace", dying)
        encode_corpus(source, output, encoder, workers=1)
    encode_corpus(source, output, encoder, workers=1)
    assert stored_ids(output) == expected_ids(encoder, TEXTS)


def test_two_threads_cannot_write_one_output(tmp_path, encoder, monkeypatch):
    source, write_job = write(tmp_path / "a.txt", "今日"), jobs.JobEncoder.write

    def with_a_second_run(*arguments):
        with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="another run is writing"):
            pool.submit(encode_corpus, source, tmp_path / "a.bin", encoder).result()
        write_job(*arguments)

    monkeypatch.setattr(jobs.JobEncoder, "write", with_a_second_run)
    assert encode_corpus(source, tmp_path / "a.bin", encoder)["documents"] == 1


def test_a_run_that_another_release_began_is_refused_until_restart(encoder, interrupted, monkeypatch):
    monkeypatch.setattr("swe_tokenizer.corpus.run.__version__", "99")
    with pytest.raises(ValueError, match=r": the release of swe-tokenizer changed.*--restart"):
        encode_corpus(**interrupted)
    encode_corpus(**interrupted, restart=True)
    assert stored_ids(interrupted["output"]) == expected_ids(encoder, TEXTS)


def test_an_unfinished_run_cannot_be_merged(tmp_path, interrupted):
    with pytest.raises(ValueError, match="unfinished `encode`"):
        merge_shards(tmp_path / "out" / ".a.npz.partial", tmp_path / "b.bin")


def test_a_pipe_resumes_as_far_as_its_content_is_the_same(tmp_path, encoder, watched, monkeypatch):
    def encode(texts):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json_lines(texts).encode())))
        encode_corpus("-", tmp_path / "a.bin", encoder, workers=1)

    with pytest.raises(KeyboardInterrupt):
        encode(TEXTS)
    encode([*TEXTS, "今日"])
    assert watched == list(range(len(watched)))
    assert stored_ids(tmp_path / "a.bin") == expected_ids(encoder, [*TEXTS, "今日"])


def test_a_file_that_changes_during_the_run_is_refused(tmp_path, encoder, monkeypatch):
    source, original = write(tmp_path / "a.txt", "今日"), jobs.JobEncoder.__call__
    monkeypatch.setattr(
        jobs.JobEncoder, "__call__", lambda *arguments: write(source, "今日は") and original(*arguments)
    )
    with pytest.raises(ValueError, match=r"a\.txt: it changed while"):
        encode_corpus(source, tmp_path / "a.bin", encoder)
    assert not (tmp_path / "a.bin").exists()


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
    assert ("a worker died" in errors) == (event == "worker killed")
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
