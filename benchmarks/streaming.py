"""How late a streamer gives each character, and what a step of streaming costs.

    python benchmarks/streaming.py DATA

DATA holds corpus/heldout/. The first 300 characters of each of 200 documents are put into each streamer one id at a
time, as `generate` would put them. A character is late by the number of ids that come after its own last one, before
the streamer gives it. What TextIteratorStreamer holds back depends on the version of transformers.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import transformers
from texts import read_documents

from swe_tokenizer import SWETokenizerFast
from swe_tokenizer.hf import SWEStreamer


def lateness(streamer, tokenizer, text):
    """For each character, by how many ids it is late."""
    encoded = tokenizer(text, return_offsets_mapping=True)
    due = np.zeros(len(text), int)
    for step, (start, end) in enumerate(encoded["offset_mapping"]):
        due[start:end] = step
    for id_ in encoded["input_ids"]:
        streamer.put(np.array([id_]))
    streamer.end()
    parts = list(streamer)
    assert "".join(parts) == text
    given = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.minimum(given, due[-1]) - due


def microseconds_per_step(step, values):
    start = time.process_time()
    for value in values:
        step(value)
    return (time.process_time() - start) / len(values) * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    documents = read_documents(parser.parse_args().data / "corpus" / "heldout")
    texts = [document[:300] for document in documents[:: len(documents) // 200][:200]]
    tokenizer = SWETokenizerFast.from_bundled("swe-lossless-32k")
    streamers = (transformers.TextIteratorStreamer, SWEStreamer)

    print(f"transformers {transformers.__version__}, {sum(map(len, texts)):,} characters")
    for streamer in streamers:
        late = np.concatenate([lateness(streamer(tokenizer), tokenizer, text) for text in texts])
        print(f"{streamer.__name__}: {np.mean(late > 0):.1%} come late, by up to {late.max()} ids")

    line = tokenizer.encode("".join(texts).replace("\n", ""))
    tokenizer.swe_encoder.decode_stream()  # the first one builds a table
    for length in (500, 5_000):
        ids = line[:length]
        costs = {"decode_stream": microseconds_per_step(tokenizer.swe_encoder.decode_stream().step, ids)}
        for streamer in streamers:
            costs[streamer.__name__] = microseconds_per_step(streamer(tokenizer).put, np.array(ids)[:, None])
        print(
            f"µs a step in a line of {length:,} ids:", ", ".join(f"{name} {cost:.1f}" for name, cost in costs.items())
        )


if __name__ == "__main__":
    main()
