"""The work of `swe-tokenizer adapt`: from a host and some text to a folder that is ready to serve."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from filelock import FileLock, Timeout
from huggingface_hub import metadata_load
from transformers import AutoModelForCausalLM, PreTrainedModel

from ..basics.files import write_atomically
from ..graft.files import json_bytes
from ..graft.folder import check_output, copy_files, load_tokenizer, new_folder
from ..graft.source import CARD_FILE, Source
from ..graft.weights import patch_weights, read_shard
from ..hub.graft_card import with_scores
from ..saved.layout import MODEL_CONFIG_FILE
from ..saved.model import GRAFT_KEY
from .budget import Budget
from .directions import linear_layers
from .judging import Baseline, Judgement, score
from .lesson import Lesson, prepare_lesson
from .other_text import english_passages
from .placement import explaining_lack_of_memory
from .record import earlier_steps, with_more_steps
from .row_changes import tables_of
from .running import check_writes_text
from .scoring import CONTEXT, bits_per_character
from .teaching import Limit, teach
from .texts import HeldBack
from .tokens import graft_tokens
from .training import Job, Progress

_LONGEST_WAIT = timedelta(hours=24)  # of the other processes, while the first prepares


class Request(NamedTuple):
    model: str
    host: str | None
    output: Path
    texts: Iterable[str]
    other_texts: Iterable[str] | None
    budget: Budget
    batch_size: int | None
    bf16: bool | None
    plan: dict[str, Any]  # all that must be the same for a run to resume
    restart: bool


class _Prepared(NamedTuple):
    lesson: Lesson
    japanese: list[str]  # the passages that were held back
    other: list[str]
    baseline: Baseline


def adapt_folder(
    request: Request, write_graft: Callable[[Path], None], report: Callable[[str], None], *, visible: bool
) -> Judgement | None:
    """Return the scores in the first process. `write_graft` grafts on to `request.model`, if that is a host."""
    has_gpu = torch.cuda.is_available() or torch.backends.mps.is_available()
    waiting = InitProcessGroupKwargs(backend="nccl" if has_gpu else "gloo", timeout=_LONGEST_WAIT)
    accelerator = Accelerator(cpu=not has_gpu, kwargs_handlers=[waiting] if "WORLD_SIZE" in os.environ else [])
    is_first = accelerator.is_main_process
    bf16 = (
        accelerator.device.type == "cuda" and torch.cuda.is_bf16_supported() if request.bf16 is None else request.bf16
    )
    work = request.output.resolve().with_name(f".{request.output.resolve().name}.partial")
    check_output(request.output)
    given = Source(request.model)
    if given.config().get("quantization_config"):
        raise ValueError(f"{request.model} is quantized, so it cannot be trained; give its unquantized weights")

    def load(name: str) -> PreTrainedModel:
        model = AutoModelForCausalLM.from_pretrained(name, dtype="auto" if bf16 else torch.float32)
        return model.to(accelerator.device).eval()

    with _workspace(work, request, is_first=is_first), torch.no_grad(), explaining_lack_of_memory():
        with accelerator.main_process_first():
            is_grafted = GRAFT_KEY in given.config()
            if not is_grafted and not (work / "graft").exists():
                write_graft(work / "graft")
            source = given if is_grafted else Source(str(work / "graft"))
            if not (work / "prepared.pt").exists():
                host = request.host or (_base_model(given) if is_grafted else request.model)
                prepared = _prepare(request, source, host, load, report, bf16=bf16, visible=visible)
                torch.save(prepared, work / "prepared.tmp")
                (work / "prepared.tmp").rename(work / "prepared.pt")
            elif is_first:
                report("Resuming the run that was stopped")
        prepared = torch.load(work / "prepared.pt", map_location="cpu", weights_only=False)

        model, tokenizer, progress = load(source.name), load_tokenizer(source)[0], Progress()
        tokens = graft_tokens(tokenizer)
        strength = teach(
            model,
            tokenizer,
            tokens,
            prepared.lesson,
            Limit(prepared.other, prepared.baseline.scores.other_bits) if is_first else None,
            progress,
            batch_size=request.batch_size,
            bf16=bf16,
            job=Job(accelerator, work),
            visible=visible and is_first,
        )
        accelerator.end_training()
        if not is_first:
            return None

        report("Writing and scoring the result")
        with new_folder(request.output) as folder:
            _write_model(model, list(prepared.lesson.directions), source, folder)
            config = source.config() | with_more_steps(model, tokens.first_new_id, progress.steps)
            (folder / MODEL_CONFIG_FILE).write_bytes(json_bytes(config))
            del model
            after = score(load(str(folder)), tokenizer, prepared.japanese, prepared.other)  # as it was rounded
            judgement = Judgement(prepared.baseline, after, progress.steps, strength)
            card = source.path(CARD_FILE) if CARD_FILE in source.files else None
            (folder / CARD_FILE).write_bytes(with_scores(card, request.output.name, judgement.markdown()).encode())
    shutil.rmtree(work)
    return judgement


def _prepare(
    request: Request,
    source: Source,
    host: str | None,
    load: Callable[[str], PreTrainedModel],
    report: Callable[[str], None],
    *,
    bf16: bool,
    visible: bool,
) -> _Prepared:
    tokenizer = load_tokenizer(source)[0]
    host_tokenizer = load_tokenizer(Source(host))[0] if host else tokenizer
    if not host_tokenizer.get_vocab().items() <= tokenizer.get_vocab().items():
        raise ValueError(f"{request.model} was not grafted on to {host}; name its host with --host")
    model = load(source.name)
    check_writes_text(model)
    stored = {id(each) for each in _stored_parameters(model, source).values()}
    if not stored >= set(map(id, tables_of(model))):
        raise ValueError(
            f"transformers renames the embeddings of {request.model} when it loads them; use adapt_embeddings"
        )

    texts = HeldBack(request.texts, "--text")
    other_texts = None if request.other_texts is None else HeldBack(request.other_texts, "--other-text")
    layers = [name for name, layer in linear_layers(model).items() if id(layer.weight) in stored]
    tokens = graft_tokens(tokenizer)
    steps = earlier_steps(model, tokens.first_new_id)
    lesson = prepare_lesson(
        model,
        tokenizer,
        tokens,
        texts,
        other_texts,
        budget=request.budget,
        layers=layers,
        bf16=bf16,
        report=report,
        visible=visible,
    )
    del model
    report("Scoring the host" if host else "Scoring the model as it is")
    japanese, other = texts.passages(), other_texts.passages() if other_texts else english_passages()
    before = score(load(host or source.name), host_tokenizer, japanese, other)
    earlier_bits = bits_per_character(load(source.name), tokenizer, japanese, context=CONTEXT) if steps else None
    baseline = Baseline(
        before, is_host=host is not None, is_english=other_texts is None, earlier_steps=steps, earlier_bits=earlier_bits
    )
    return _Prepared(lesson, japanese, other, baseline)


def _base_model(grafted: Source) -> str | None:
    """The host that a graft's card names, which it does if that came from the Hub."""
    metadata = metadata_load(grafted.path(CARD_FILE)) if CARD_FILE in grafted.files else None
    name = (metadata or {}).get("base_model")
    return name if isinstance(name, str) else None


def _stored_parameters(model: PreTrainedModel, source: Source) -> dict[str, torch.Tensor]:
    """The model's parameters, by their names in its files. GPT-2's files leave out the base model's prefix."""
    parameters = dict(model.named_parameters(remove_duplicate=False))
    if (head := model.get_output_embeddings()) is not None:
        parameters.setdefault("embed_out.weight", head.weight)  # GPT-NeoX's name for it
    found = {}
    for shard in (name for name in source.weights() if not name.endswith(".json")):
        for name, tensor in read_shard(source.path(shard)).items():
            parameter = parameters.get(name, parameters.get(f"{model.base_model_prefix}.{name}"))
            if parameter is not None and parameter.shape == tensor.shape:
                found[name] = parameter
    return found


def _write_model(model: PreTrainedModel, layers: list[str], source: Source, folder: Path) -> None:
    """Copy the grafted folder, with the tensors that were trained."""
    trained = {id(linear_layers(model)[name].weight) for name in layers} | set(map(id, tables_of(model)))
    changed = {name: each for name, each in _stored_parameters(model, source).items() if id(each) in trained}
    weights = source.weights()
    patch_weights({name: source.path(name) for name in weights}, folder, lambda name, _: changed.get(name))
    not_copied = {*weights, *source.left_out(weights)}
    copy_files(source, [name for name in source.files if name not in not_copied], folder)


@contextmanager
def _workspace(work: Path, request: Request, *, is_first: bool) -> Iterator[None]:
    """Hold the hidden folder in which a run keeps what it needs to resume. It stays only if it holds such work."""
    if not is_first:
        yield
        return
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another run is writing {request.output}; wait for it, or name another output") from None
    plan_file, plan = work / "plan.json", json.loads(json.dumps(request.plan))
    try:
        with lock:
            if (work / "prepared.pt").exists() and not request.restart:
                earlier = json.loads(plan_file.read_bytes())
                if changed := [key for key in plan | earlier if plan.get(key) != earlier.get(key)]:
                    raise ValueError(
                        f"cannot resume the unfinished run in {work}: {' and '.join(changed)} changed; "
                        "repeat that run as it was, or give --restart to discard it"
                    )
            else:
                (work / "prepared.pt").unlink(missing_ok=True)
                for folder in filter(Path.is_dir, list(work.iterdir())):
                    shutil.rmtree(folder)
                write_atomically(plan_file, json.dumps(plan))
            yield
    except BaseException as error:
        if not (work / "prepared.pt").exists():
            shutil.rmtree(work, ignore_errors=True)
        elif isinstance(error, KeyboardInterrupt):
            error.add_note("The same command resumes the run from its last checkpoint.")
        raise
