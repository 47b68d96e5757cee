"""Cutting a long text or a large batch into chunks of work, and sharing those among threads."""

import os
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

CHUNK_CHARACTERS = 1 << 17  # work of this size stays in the processor's cache, and is worth a thread


def line_chunks(text: str, cuts: re.Pattern[str]) -> Iterator[str]:
    start = 0
    while start < len(text):
        cut = cuts.search(text, start + CHUNK_CHARACTERS)
        end = cut.end() if cut else len(text)
        yield text[start:end]
        start = end


def batch_parts(texts: list[str]) -> list[slice]:
    """Cut a batch into runs of texts of about one chunk each."""
    count = min(len(texts), sum(map(len, texts)) // CHUNK_CHARACTERS + 1)
    return [slice(len(texts) * part // count, len(texts) * (part + 1) // count) for part in range(count)]


def map_parts(encode: Callable[[slice], T], parts: list[slice], num_threads: int | None) -> list[T]:
    threads = 1 if len(parts) < 4 else min(num_threads or usable_cores(), len(parts))
    if threads == 1:
        return list(map(encode, parts))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:  # made per call, so a fork never inherits dead threads
        return list(pool.map(encode, parts))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
