"""Encode a whole corpus on one machine."""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..basics.files import StrPath
from ..basics.interrupts import interrupts_held
from ..matcher.chunks import usable_cores
from .cuts import cuts_for
from .faults import BadInputError, Notices, bad_input, refuse, shown
from .formats import shards
from .formats.ids import BatchEncoder
from .formats.output import DEFAULT_COMBINE, Output
from .jobs import Job, JobEncoder, job_size, plan_jobs
from .progress import progress_bar
from .read import blocks
from .read.blocks import Reading
from .read.inputs import Inputs, Source, find_sources, named_format
from .read.streams import Advance
from .tokenizer import AnyTokenizer
from .workers import run_in_order
from .workspace import Workspace

_JOB_LAYOUT = 3  # Raise it when the same files would be divided into other jobs, or read as other documents.
# With nothing skipped, these formats are divided as release 0.2.0 divided them, so a run that it began can resume.
_OLDER_LAYOUT = (2, 1)
_FORMATS_WITH_OLDER_LAYOUT = {"json", "jsonl", "lines", "parquet"}

log = logging.getLogger(__name__)


def encode_corpus(
    inputs: Inputs,
    output: StrPath,
    encoder: AnyTokenizer,
    *,
    field: str = "text",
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
    the same call resumes an interrupted run. On macOS and Windows each worker imports the calling script, so make the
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
        field=field,
        encoding=encoding,
        input_format=input_format,
        keep_line_ends=keep_line_ends,
        allow_empty=txt_only,
        # Dropout draws from the whole text, so with it a file is cut only where memory demands.
        whole_text=job_size() if cuts.are_possible and not dropout else blocks.MAX_DOCUMENT_SIZE,
        split_text=cuts.are_possible,
    )
    target = Output(output, combine=combine, force=force)
    workspace = Workspace(target.path)
    reading.notices = Notices(workspace.scratch)

    faults: list[BadInputError] = []
    report = faults.append if skip_bad else refuse
    is_output = _matcher([*target.files, workspace.path])
    ignored = is_output if target.replaces_corpus else _matcher([workspace.path])
    sources = find_sources(inputs, report, txt_only=txt_only, ignore=ignored)
    for source in sources:
        if is_output(source.path):
            raise ValueError(f"{shown(source.path)} is both input and output; name another output")

    settings = encode.settings
    settings["options"] |= {
        "field": field,
        "encoding": reading.encoding,
        "input_format": input_format,
        "skip_bad": bool(skip_bad),
    }
    if keep_line_ends:
        settings["options"]["keep_line_ends"] = True
    plan = {
        "the inputs": _digest(sources, faults),
        "the vocabulary": encode.tokenizer.fingerprint,
        **{f"the option {key}": value for key, value in settings["options"].items()},
        **{f"the option {key}": value for key, value in target.options.items()},
        "the option txt_only": bool(txt_only),
        "the shard layout": _layout(sources, reading, skip_bad=skip_bad),
    }
    sizes = [source.size for source in sources if source.size is not None]
    total = sum(sizes) if len(sizes) == len(sources) else None
    workers = workers or usable_cores()
    if total is not None:
        workers = min(workers, 1 + total * 16 // blocks.BLOCK_SIZE + len(sources) // 512)
    work = JobEncoder(encode, reading, cuts, skip_bad, workspace.path, workspace.scratch)

    workspace.open(plan, restart=restart)
    try:
        with progress_bar(total, visible=progress) as advance:
            planned = plan_jobs([*faults, *sources], reading, cuts, advance, skip_bad=skip_bad)
            jobs = _unfinished(planned, workspace, advance)
            with contextlib.closing(run_in_order(work, jobs, workers, workspace.scratch, advance)) as numbers:
                done = (shards.Shard(workspace.shard_path(number)) for number in numbers)
                manifest = target.write(done, settings, workspace.scratch)
        _check_unchanged(sources)
        target.publish(workspace.scratch)
    except BaseException as error:
        # Mending bad input changes the inputs or the options, so no run could resume.
        with interrupts_held():
            if workspace.close(keep_shards=not isinstance(error, BadInputError)):
                log.warning("finished shards are kept in %s; repeat the run to resume", shown(workspace.path))
        raise
    workspace.close(keep_shards=False)
    return manifest


def _matcher(files: list[Path]) -> Callable[[str], bool]:
    """Tells whether a path names one of `files`."""
    names = {file.name for file in files}
    real = set(map(os.path.realpath, files))
    return lambda path: (os.path.basename(path) in names or os.path.islink(path)) and os.path.realpath(path) in real


def _layout(sources: list[Source], reading: Reading, *, skip_bad: bool) -> list[int]:
    """What decides, beside the inputs and the options, which documents each shard has."""
    formats = {reading.input_format or named_format(source.path) for source in sources}
    version = _OLDER_LAYOUT if formats <= _FORMATS_WITH_OLDER_LAYOUT and not skip_bad else (_JOB_LAYOUT,)
    return [*version, blocks.BLOCK_SIZE, blocks.MAX_DOCUMENT_SIZE]


def _digest(sources: list[Source], faults: list[BadInputError]) -> str:
    digest = hashlib.sha256(ascii(faults).encode())
    for source in sources:
        path = "a pipe" if source.size is None else os.path.abspath(source.path)
        digest.update(ascii(source._replace(path=path)).encode())
    return digest.hexdigest()


def _check_unchanged(sources: list[Source]) -> None:
    for source in sources:
        with contextlib.suppress(FileNotFoundError):
            now = Source.at(source.path)
            if (now.size, now.modified) != (source.size, source.modified):
                cause = "it changed while it was being encoded; run again when it is complete"
                raise bad_input(source.path, None, cause)


def _unfinished(jobs: Iterator[Job], workspace: Workspace, advance: Advance) -> Iterator[Job]:
    """`jobs`, with nothing left to do in those that an earlier run finished."""
    for job in jobs:
        if shard := workspace.finished(job.number):
            if shard.input_digest != job.digest:
                raise workspace.refusal("the piped input changed")
            advance(sum(item.size or 0 for item in job.items if isinstance(item, Source)))
            job.items = []
        yield job
