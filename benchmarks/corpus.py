"""Measure `swe-tokenizer encode`, as a whole command, beside transformers' SubWordJapaneseTokenizer.

    python benchmarks/corpus.py CORPUS --vocab ja-swe32kfix

With --beside CHECKOUT, another built checkout of this project is timed in the same rounds.

CORPUS is a folder of JSON Lines files, compressed or not. They are first unpacked into a temporary folder, which
needs room for twenty times the text. Linux or macOS.
"""

import argparse
import csv
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.saved import locate

ROOT = Path(__file__).resolve().parent.parent
SAMPLE_STEP = 40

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
    """Write the corpus as plain JSON Lines. Returns an even sample of its lines."""
    (folder / "jsonl").mkdir()
    sample, count = [], 0
    for number, source in enumerate(sorted(corpus.glob("*.jsonl*"))):
        with (folder / "jsonl" / f"{number:04}.jsonl").open("wb") as file:
            for text in read_texts(source):
                line = json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n"
                file.write(line)
                if (count := count + 1) % SAMPLE_STEP == 0:
                    sample.append(line)
    if not sample:
        sys.exit(f"{corpus} has fewer than {SAMPLE_STEP} documents in .jsonl files")
    return sample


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


def incumbent(vocab):
    """A function from JSON lines to its MB/s on them, not counting start-up or ids."""
    from transformers import GPTNeoXJapaneseTokenizer

    tokenizer = GPTNeoXJapaneseTokenizer(*map(str, locate(vocab))).subword_tokenizer

    def measure(lines):
        texts = [json.loads(line)["text"] for line in lines]
        start = time.perf_counter()
        for text in texts:
            tokenizer.tokenize(text)
        return sum(map(len, lines)) / 1e6 / (time.perf_counter() - start)

    return measure


def speed(folder, sample, vocab, rounds):
    megabytes = sum(file.stat().st_size for file in (folder / "jsonl").iterdir()) / 1e6
    theirs, results = incumbent(vocab), []
    print(f"{megabytes:.0f} MB of JSON Lines to .bin, in MB/s (theirs on every {SAMPLE_STEP}th document)")
    for _ in range(rounds):
        ours = [megabytes / encode([folder / "jsonl"], folder / "out" / "a.bin", vocab, n)[0] for n in (1, 2)]
        results.append(row := (theirs(sample), *ours))
        print("  theirs {:.2f}, one worker {:.1f}, two workers {:.1f}; load {:.1f}".format(*row, os.getloadavg()[0]))
    slow, one, two = (statistics.median(column) for column in zip(*results, strict=True))
    print(f"  medians: {slow:.2f}, {one:.1f}, {two:.1f}")
    print(f"  one worker is {one / slow:.0f}x SubWordJapaneseTokenizer; two workers are {two / one:.2f}x one")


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
    parser.add_argument("--vocab", default="ja-swe32kfix", help="as for swe-tokenizer (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="of the speed test; 0 leaves it out")
    parser.add_argument("--formats", nargs="*", default=["bin"], help="for the memory test; none leaves it out")
    parser.add_argument("--inputs", nargs="+", default=["jsonl", *WRITERS], help="kinds of file for the memory test")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="compare with this, not with transformers")
    arguments = parser.parse_args()
    if os.path.exists(arguments.vocab):  # The command runs in its checkout.
        arguments.vocab = os.path.abspath(arguments.vocab)
    with tempfile.TemporaryDirectory() as scratch:
        sample = unpack(arguments.corpus, Path(scratch))
        os.sync()  # or the first run would wait for these files to reach the disk
        if arguments.rounds and arguments.beside:
            side_by_side(Path(scratch), arguments.vocab, arguments.rounds, arguments.beside)
        elif arguments.rounds:
            speed(Path(scratch), sample, arguments.vocab, arguments.rounds)
        if arguments.formats:
            memory(Path(scratch), arguments.vocab, arguments.formats, arguments.inputs)


if __name__ == "__main__":
    main()
