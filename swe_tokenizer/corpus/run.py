"""Encode a whole corpus on one machine."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..basics.files import StrPath
from ..basics.interrupts import interrupts_held
from ..matcher.chunks import usable_cores
from .cuts import cuts_for
from .faults import BadInputError, bad_input, refuse, shown
from .formats import shards
from .formats.ids import BatchEncoder
from .formats.output import DEFAULT_COMBINE, NoTextError, Output
from .jobs import JobEncoder, job_size, plan_jobs
from .progress import progress_bar
from .read import blocks
from .read.blocks import Reading, as_fields
from .read.inputs import Inputs, Source, find_sources
from .read.streams import Advance
from .tokenizer import AnyTokenizer
from .workers import run_in_order
from .workspace import RELEASE, Workspace

log = logging.getLogger(__name__)


def encode_corpus(
    inputs: Inputs,
    output: StrPath,
    encoder: AnyTokenizer,
    *,
    field: str | Sequence[str] = "text",
    encoding: str | None = None,
    input_format: str | None = None,
    keep_line_ends: bool = False,
    txt_only: bool = False,
    clean: bool | None = None,
    dropout: float = 0.0,
    seed: int = 0,
    split_special_tokens: bool = True,
    combine: int = DEFAULT_COMBINE,
    skip_bad: bool = False,
    workers: int | None = None,
    force: bool = False,
    restart: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Encode files, folders or "-" into `output` (.bin, .parquet or .npz), so that a model can be pretrained on it.

    `encoder` is an `SWEEncoder`, or the `SWETokenizer` or `SWETokenizerFast` that the model will use, whose added
    tokens, cleaning and lower case are then followed. Each document gives its ids and then that of <|endoftext|>.
    It may also be a grafted tokenizer, or any other fast one, whose `eos_token` then ends each document.
    The corpus's manifest is returned.

    >>> from pathlib import Path
    >>> from swe_tokenizer import SWETokenizer
    >>> _ = Path("talk.txt").write_text("<|turn|>こんにちは", encoding="utf-8")
    >>> tokenizer = SWETokenizer.from_bundled("swe-lossless-16k")
    >>> tokenizer.add_tokens(["<|turn|>"])
    1
    >>> manifest = encode_corpus("talk.txt", "talk.bin", tokenizer)
    >>> manifest["tokens"] == len(tokenizer.encode("<|turn|>こんにちは")) + 1
    True

    The bytes written do not depend on `workers` (default: every core). The output appears when it is complete, and
    the same call resumes an interrupted run, or one that bad input stopped.
    On macOS and Windows each worker imports the calling script, so make the
    call under `if __name__ == "__main__":`.

    Args:
        field, encoding, input_format, keep_line_ends: as for `read_texts`.
        txt_only: take from folders only `*.txt`, hidden and empty ones too, as the original did.
        clean, dropout, seed, split_special_tokens: as for `SWEEncoder.encode`. But by default `clean`
            is the tokenizer's setting, and a special token typed in a document stays text.
        combine: the least number of characters in an array of an .npz file.
        skip_bad: leave out what cannot be read, and log each, instead of raising ValueError.
        force: replace an output that is not an earlier encoded corpus.
        restart: discard an interrupted run.
        progress: show a bar on standard error.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"the number of workers must be at least 1, not {workers}")
    encode = BatchEncoder(encoder, clean=clean, dropout=dropout, seed=seed, split_special_tokens=split_special_tokens)
    cuts = cuts_for(encode.tokenizer)
    reading = Reading(
        fields=as_fields(field),
        encoding=encoding,
        input_format=input_format or ("text" if txt_only else None),
        keep_line_ends=keep_line_ends,
        allow_empty=txt_only,
        # Dropout draws from the whole text, so with it a file is cut only where memory demands.
        whole_text=job_size() if cuts.are_possible and not dropout else blocks.MAX_DOCUMENT_SIZE,
        split_text=cuts.are_possible,
    )
    target = Output(output, combine=combine, force=force)
    workspace = Workspace(target.path)

    faults: list[BadInputError] = []
    report = faults.append if skip_bad else refuse
    is_output = _matcher([*target.files, workspace.path])
    ignored = is_output if target.replaces_corpus else _matcher([workspace.path])
    sources = find_sources(inputs, report, input_format=input_format, txt_only=txt_only, ignore=ignored)
    for source in sources:
        if is_output(source.path):
            raise ValueError(f"{shown(source.path)} is both input and output; name another output")

    settings = encode.settings
    plan = {
        RELEASE: __version__,
        "the vocabulary": encode.tokenizer.fingerprint,
        **{f"the option {key}": value for key, value in settings["options"].items()},
    }
    settings["options"] |= {
        "field": reading.fields[0] if len(reading.fields) == 1 else list(reading.fields),
        "encoding": reading.encoding,
        "input_format": input_format,
        "skip_bad": bool(skip_bad),
    }
    if keep_line_ends:
        settings["options"]["keep_line_ends"] = True
    sizes = [source.size for source in sources if source.size is not None]
    total = sum(sizes) if len(sizes) == len(sources) else None
    workers = workers or usable_cores()
    if total is not None:
        workers = min(workers, 1 + total * 16 // blocks.BLOCK_SIZE + len(sources) // 512)
    work = JobEncoder(encode, reading, cuts, skip_bad, workspace.path, workspace.scratch)

    workspace.open(plan, restart=restart)
    try:
        with progress_bar(total, visible=progress) as advance:
            jobs = plan_jobs([*faults, *sources], reading, cuts, advance, skip_bad=skip_bad)
            with contextlib.closing(run_in_order(work, jobs, workers, workspace.scratch)) as results:
                manifest = target.write(_shards(results, advance), settings, workspace.scratch)
        _check_unchanged(sources)
        target.publish(workspace.scratch)
    except BaseException as error:
        with interrupts_held():
            if workspace.close(keep_shards=not isinstance(error, NoTextError)):
                log.warning("finished shards are kept in %s; repeat the run to resume", shown(workspace.path))
        raise
    workspace.close(keep_shards=False)
    return manifest


def _matcher(files: list[Path]) -> Callable[[str], bool]:
    """Tells whether a path names one of `files`."""
    names = {file.name for file in files}
    real = set(map(os.path.realpath, files))
    return lambda path: (os.path.basename(path) in names or os.path.islink(path)) and os.path.realpath(path) in real


def _check_unchanged(sources: list[Source]) -> None:
    for source in sources:
        with contextlib.suppress(FileNotFoundError):
            now = Source.at(source.path)
            if (now.size, now.modified) != (source.size, source.modified):
                cause = "it changed while it was being encoded; run again when it is complete"
                raise bad_input(source.path, None, cause)


def _shards(results: Iterator[tuple[Path, int]], advance: Advance) -> Iterator[shards.Shard]:
    for path, size in results:
        advance(size)
        yield shards.Shard(path)
