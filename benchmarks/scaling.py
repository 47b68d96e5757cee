"""Check that time and memory are linear in the text, hard inputs included.

    python benchmarks/scaling.py DATA

DATA holds published/ and corpus/heldout/. Memory is read from Linux's /proc.
"""

import argparse
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from texts import read_documents

from swe_tokenizer.saved import load_encoder

UNITS = ("あ", "1", "1000万", "1,000", "2020/", "a", "a@", "<", " ", "🇬🇧🇯🇵", "o(^o^)", "𩸽", " internationa")


def repeated(unit, size):
    """About `size` bytes of `unit`."""
    copies, rest = divmod(size, len(unit.encode()))
    return unit * copies + unit.encode()[:rest].decode(errors="ignore")


def best_seconds(encoder, text, clean):
    spent = []
    for _ in range(3):
        start = time.process_time()
        encoder.encode_to_numpy(text, clean=clean)
        spent.append(time.process_time() - start)
    return min(spent)


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def extra_megabytes(vocab, unit):
    """The peak memory of encoding 100 MB, beyond the string and the encoder. Run it in a fresh process."""
    encoder, text = load_encoder(vocab), repeated(unit, 10**8)
    encoder.encode_to_numpy("あ")
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = megabytes("VmRSS")
    encoder.encode_to_numpy(text)
    return megabytes("VmHWM") - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    vocab = data / "published/ja-swe32kfix.txt"
    units = {"held-out text": "\n".join(read_documents(data / "corpus/heldout"))} | {
        f"`{unit}`": unit for unit in UNITS
    }
    cases = [(load_encoder(name), clean) for name in (vocab, "swe-32k") for clean in (False, True)]
    cases.append((load_encoder("swe-lossless-32k"), False))
    print("Time for 2 MB over time for 0.2 MB, and MB of memory for 100 MB in one string.\n")
    print("| Repeated | ja-swe32kfix | cleaning | swe-32k | cleaning | swe-lossless-32k | Memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, unit in units.items():
        small, large = (repeated(unit, size) + "円" for size in (200_000, 2_000_000))  # 円 ends an amount
        ratios = [best_seconds(encoder, large, clean) / best_seconds(encoder, small, clean) for encoder, clean in cases]
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            memory = pool.submit(extra_megabytes, vocab, unit).result()
        print(f"| {name} |" + "".join(f" {ratio:.1f} |" for ratio in ratios) + f" {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
