"""Measure `swe-tokenizer encode`, as a whole command, with its start and its last write to disk.

    python benchmarks/corpus.py CORPUS

Each round also times fastokens in memory, on the large sample of speed.py. With --beside CHECKOUT, another built
checkout of this project is timed instead. The times are by the clock, so use an idle machine.

CORPUS is a folder of .jsonl.xz files. They are first unpacked into a temporary folder, which needs
room for twenty times the text. Linux or macOS.
"""

import argparse
import csv
import itertools
import json
import lzma
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from texts import read_large_sample

from swe_tokenizer.corpus import read_texts

ROOT = Path(__file__).resolve().parent.parent

# A child's peak starts from its parent's size, so a small process launches the command and reports for it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, *sys.argv[1:]]), 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def unpack(corpus, folder):
    """Write the corpus as plain JSON Lines."""
    sources = sorted(corpus.glob("*.jsonl.xz"))
    if not sources:
        sys.exit(f"{corpus} has no .jsonl.xz files")
    (folder / "jsonl").mkdir()
    for source in sources:
        with lzma.open(source) as packed, (folder / "jsonl" / source.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)


def encode(inputs, output, vocab, workers, checkout=ROOT):
    """Seconds for the whole command, its seconds of CPU, and the peak bytes of its largest process."""
    command = ["-m", "swe_tokenizer", "encode", *inputs, "-o", output, "--vocab", vocab, "--workers", str(workers)]
    result = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *command], cwd=checkout, capture_output=True, text=True, check=False
    )
    if result.returncode:
        sys.exit(result.stderr)
    for file in output.parent.iterdir():
        file.unlink()
    return tuple(map(float, result.stdout.split()))


def fastokens_speed(documents):
    """Its MB/s on one thread, with GPT-2's vocabulary, not counting its start or any reading and writing."""
    os.environ |= {"RAYON_NUM_THREADS": "1", "FASTOKENS_BPE_THREADS": "1"}
    import fastokens
    from huggingface_hub import hf_hub_download

    tokenizer = fastokens.Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    start = time.perf_counter()
    for document in documents:
        tokenizer.encode_batch_flat([document])
    seconds = time.perf_counter() - start
    return sum(len(document.encode()) for document in documents) / 1e6 / seconds


def speed(folder, sample, vocab, rounds, copies):
    inputs, output = [folder / "jsonl"] * copies, folder / "out" / "a.bin"
    megabytes = copies * sum(file.stat().st_size for file in inputs[0].iterdir()) / 1e6
    print(f"\n{megabytes:.0f} MB of JSON Lines to .bin, in MB/s. The last row has the medians.\n")
    print("| fastokens | One worker | Two workers | One against fastokens | Two against one | Load |")
    print("|--:|--:|--:|--:|--:|--:|")
    line = "| {:.0f} | {:.0f} | {:.0f} | {:.2f} | {:.2f} | {:.1f} |"
    rows = []
    for _ in range(rounds):
        theirs = fastokens_speed(sample)
        one, two = (megabytes / encode(inputs, output, vocab, workers)[0] for workers in (1, 2))
        rows.append((theirs, one, two, one / theirs, two / one, os.getloadavg()[0]))
        print(line.format(*rows[-1]), flush=True)
    print(line.format(*map(statistics.median, zip(*rows, strict=True))))


def side_by_side(folder, vocab, rounds, other):
    (folder / "tiny.txt").write_text("今日は晴れです。\n", "utf-8")
    print(f"Least seconds of CPU in {rounds} rounds: this checkout, {other}, and their ratio")
    for name, path, workers in [("start-up", "tiny.txt", 1), ("one worker", "jsonl", 1), ("two workers", "jsonl", 2)]:
        arguments = [folder / path], folder / "out" / "a.bin", vocab, workers
        times = [[encode(*arguments, checkout)[1] for checkout in (ROOT, other)] for _ in range(rounds)]
        ours, theirs = map(min, zip(*times, strict=True))
        print(f"  {name}: {ours:.2f}, {theirs:.2f}, {ours / theirs:.2f}")


def write_text(path, texts):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{text}\n" for text in texts)


def write_csv(path, texts):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([("id", "text")], enumerate(texts)))


def write_array(path, texts):
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(texts):
            file.write(("," if number else "[") + json.dumps({"text": text}, ensure_ascii=False))
        file.write("]")


def write_arrow(path, texts):
    import pyarrow as pa

    with pa.ipc.new_stream(path, pa.schema([("text", pa.string())])) as writer:
        while batch := list(itertools.islice(texts, 1000)):  # as many as `datasets` puts in one
            writer.write(pa.record_batch({"text": batch}))


WRITERS = {"txt": write_text, "csv": write_csv, "json": write_array, "arrow": write_arrow}


def memory(folder, vocab, formats, kinds):
    print("Peak MB of the largest process, two workers: the corpus, and ten times the corpus")
    for kind, format in itertools.product(kinds, formats):
        runs = []
        for times in (1, 10):
            inputs = [folder / "jsonl"] * times
            if kind in WRITERS:
                texts = itertools.chain.from_iterable(map(read_texts, inputs))
                inputs = [folder / f"corpus.{kind}"]
                WRITERS[kind](inputs[0], texts)
            runs.append(encode(inputs, folder / "out" / f"a.{format}", vocab, 2))
            (folder / f"corpus.{kind}").unlink(missing_ok=True)
        print(f"  .{kind} to .{format}: " + ", ".join(f"{peak / 1e6:.0f} in {took:.1f} s" for took, _, peak in runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--vocab", default="swe-lossless-32k", help="as for swe-tokenizer (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="of the speed test; 0 leaves it out")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 4], help="of the corpus, for each speed test")
    parser.add_argument("--formats", nargs="*", default=["bin"], help="for the memory test; none leaves it out")
    parser.add_argument("--inputs", nargs="+", default=["jsonl", *WRITERS], help="kinds of file for the memory test")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="compare with this, not with fastokens")
    arguments = parser.parse_args()
    if os.path.exists(arguments.vocab):  # The command runs in its checkout.
        arguments.vocab = os.path.abspath(arguments.vocab)
    with tempfile.TemporaryDirectory() as scratch:
        unpack(arguments.corpus, Path(scratch))
        os.sync()  # or the first run would wait for these files to reach the disk
        if arguments.rounds and arguments.beside:
            side_by_side(Path(scratch), arguments.vocab, arguments.rounds, arguments.beside)
        elif arguments.rounds:
            sample = read_large_sample(arguments.corpus)
            for copies in arguments.copies:
                speed(Path(scratch), sample, arguments.vocab, arguments.rounds, copies)
        if arguments.formats:
            memory(Path(scratch), arguments.vocab, arguments.formats, arguments.inputs)


if __name__ == "__main__":
    main()
