"""Measure `swe-tokenizer encode`, as a whole command, beside transformers' SubWordJapaneseTokenizer.

    python benchmarks/corpus.py CORPUS --vocab ja-swe32kfix

CORPUS is a folder of JSON Lines files, compressed or not. They are first unpacked into a temporary folder, which
needs room for twenty times the text. Linux or macOS.
"""

import argparse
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

SAMPLE_STEP = 40

# A child's peak starts from its parent's size, so a small process launches the command and reports for it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, *sys.argv[1:]]), 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def unpack(corpus, folder):
    """Write the corpus as plain JSON Lines and as one text file. Returns an even sample of its lines."""
    (folder / "jsonl").mkdir()
    sample, count = [], 0
    with (folder / "once.txt").open("wb") as plain:
        for number, source in enumerate(sorted(corpus.glob("*.jsonl*"))):
            with (folder / "jsonl" / f"{number:04}.jsonl").open("wb") as file:
                for text in read_texts(source):
                    line = json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n"
                    file.write(line)
                    plain.write(text.encode() + b"\n")
                    if (count := count + 1) % SAMPLE_STEP == 0:
                        sample.append(line)
    if not sample:
        sys.exit(f"{corpus} has fewer than {SAMPLE_STEP} documents in .jsonl files")
    return sample


def encode(inputs, output, vocab, workers):
    """Seconds for the whole command, and the peak bytes of its largest process."""
    command = ["-m", "swe_tokenizer", "encode", *inputs, "-o", output, "--vocab", vocab, "--workers", str(workers)]
    result = subprocess.run([sys.executable, "-c", LAUNCHER, *command], capture_output=True, text=True, check=False)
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


def memory(folder, vocab, formats):
    with (folder / "tenfold.txt").open("wb") as file:
        for _ in range(10):
            file.write((folder / "once.txt").read_bytes())
    cases = {
        "JSON Lines": ([folder / "jsonl"], [folder / "jsonl"] * 10),
        "one text file": ([folder / "once.txt"], [folder / "tenfold.txt"]),
    }
    print("Peak MB of the largest process, two workers: the corpus, and ten times the corpus")
    for format in formats:
        for name, sizes in cases.items():
            runs = [encode(inputs, folder / "out" / f"a.{format}", vocab, 2) for inputs in sizes]
            print(f"  {name} to .{format}: " + ", ".join(f"{peak / 1e6:.0f} in {took:.1f} s" for took, peak in runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--vocab", default="ja-swe32kfix", help="as for swe-tokenizer (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="of the speed test; 0 leaves it out")
    parser.add_argument("--formats", nargs="*", default=["bin"], help="for the memory test; none leaves it out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sample = unpack(arguments.corpus, Path(scratch))
        os.sync()  # or the first run would wait for these files to reach the disk
        if arguments.rounds:
            speed(Path(scratch), sample, arguments.vocab, arguments.rounds)
        if arguments.formats:
            memory(Path(scratch), arguments.vocab, arguments.formats)


if __name__ == "__main__":
    main()
