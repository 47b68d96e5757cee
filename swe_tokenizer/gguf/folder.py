"""Writing a tokenizer, or a model's folder with its tokenizer, as one GGUF file."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..basics.checks import check_local
from ..basics.files import StrPath
from ..export import ExportError
from ..graft.record import holds_graft
from ..hf import styles
from ..hf.base import SWETokenizerBase
from ..hf.convert import load_tokenizer
from ..saved.layout import CONFIG_FILE, MODEL_CONFIG_FILE
from ..saved.model import VOCABULARY_KEY, fits
from ..saved.settings import read_config
from .metadata import TokenizerSettings, caveats
from .models import Model, read_model
from .writing import find_converter, require_extra, write_model, write_vocabulary

_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


class Written(NamedTuple):
    size: int  # ids, added tokens included
    architecture: str | None  # None for a vocabulary alone


def holds_model(folder: StrPath) -> bool:
    return any(file for pattern in _WEIGHTS for file in Path(folder).glob(pattern))


def write_gguf(
    source: StrPath,
    output: StrPath,
    *,
    model_folder: StrPath | None = None,
    emoji: StrPath | None = None,
    converter: StrPath | None = None,
    outtype: str = "f16",
    force: bool = False,
) -> Written:
    """Write the tokenizer that `source` names, with the model in `model_folder` if one is given.

    Each way in which llama.cpp will depart from the tokenizer's ids gets a warning. A failure writes nothing.
    """
    check_local(output)
    target = Path(output)
    _check_output(target, force=force)
    if holds_graft(source):
        raise ExportError(
            f"{source} has a grafted tokenizer, which llama.cpp knows as it knows the host; "
            "run its convert_hf_to_gguf.py on the folder"
        )
    require_extra("gguf")
    if model_folder is None:
        tokenizer, _ = load_tokenizer(source, emoji)
        settings = _settings(tokenizer)
        write_vocabulary(tokenizer.swe_encoder, settings, target)
        architecture = None
    else:
        config = _model_config(Path(model_folder))
        model = read_model(Path(model_folder), config)
        require_extra("torch")
        script = find_converter(converter)
        tokenizer, _ = load_tokenizer(source, emoji)
        _check_fit(tokenizer, model, config)
        settings = _settings(tokenizer, _stop_ids(model.folder, config, tokenizer))
        write_model(tokenizer.swe_encoder, settings, model, target, converter=script, outtype=outtype)
        architecture = model.architecture
    for caveat in caveats(tokenizer.swe_encoder, settings):
        warnings.warn(caveat, stacklevel=2)
    return Written(len(tokenizer), architecture)


def _check_output(output: Path, *, force: bool) -> None:
    if output.is_dir():
        raise IsADirectoryError(f"{output}: this is a folder; give a file, such as {output / 'model.gguf'}")
    if output.suffix != ".gguf":  # which also keeps --force away from every input
        raise ValueError(f"{output}: the name of a GGUF file must end in .gguf")
    if output.exists() and not force:
        raise FileExistsError(f"{output} exists; give another name, or --force to replace it")


def _model_config(folder: Path) -> dict[str, Any]:
    if not (folder / MODEL_CONFIG_FILE).is_file() or not holds_model(folder):
        raise FileNotFoundError(
            f"{folder} is no folder with a model's config.json and weights; save one there with save_pretrained, "
            "or give --vocab alone to write only a vocabulary"
        )
    return read_config(folder / MODEL_CONFIG_FILE)


def _check_fit(tokenizer: SWETokenizerBase, model: Model, config: dict[str, Any]) -> None:
    checksum = tokenizer.swe_encoder.vocabulary_checksum
    if not fits(model.embeddings, len(tokenizer)):
        problem = f"has {model.embeddings:,} embeddings, but the tokenizer has {len(tokenizer):,} ids"
    elif config.get(VOCABULARY_KEY) not in (None, checksum):
        problem = "was transferred to another vocabulary than this tokenizer's"
    elif config.get(VOCABULARY_KEY) is None and _saved_checksum(model.folder) not in (None, checksum):
        problem = "was saved with a tokenizer of another vocabulary"
    else:
        return
    raise ExportError(
        f"the model in {model.folder} {problem}. Give the tokenizer that it was trained with as --vocab, or fit the "
        "model with swe_tokenizer.hf.transfer_embeddings"
    )


def _saved_checksum(folder: Path) -> object:
    """Of the vocabulary saved beside the model. The size cannot tell swe-32k from swe-lossless-32k."""
    file = folder / CONFIG_FILE
    checksums = read_config(file).get("swe_checksums") if file.is_file() else None
    return checksums.get("vocabulary") if isinstance(checksums, dict) else None


def _stop_ids(folder: Path, config: dict[str, Any], tokenizer: SWETokenizerBase) -> list[int]:
    """The control and added tokens at which transformers ends this model's text, such as the end of a turn."""
    file = folder / "generation_config.json"
    given = (read_config(file) if file.is_file() else config).get("eos_token_id")
    ids = given if isinstance(given, list) else [given]
    return [token.id for token in tokenizer.swe_added.by_id.values() if token.id in ids]


def _settings(tokenizer: SWETokenizerBase, stop_ids: Sequence[int] = ()) -> TokenizerSettings:
    """llama.cpp assumes Llama's id for a role that the file leaves out, so each falls back on another."""
    before, after = styles.ids_around_text(tokenizer)
    if len(before) > 1 or len(after) > 1:
        raise ExportError("llama.cpp puts at most one token before a text and one after it; change the post-processor")
    eos_id = after[0] if after else tokenizer.eos_token_id
    if eos_id is None:
        raise ExportError("the tokenizer has no eos_token, so llama.cpp would never stop; set one and save it again")
    bos_id = before[0] if before else tokenizer.bos_token_id
    pad_id = eos_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    return TokenizerSettings(
        added_tokens=[{"id": token.id, **token.flags} for token in tokenizer.swe_added.by_id.values()],
        bos_id=eos_id if bos_id is None else bos_id,
        eos_id=eos_id,
        pad_id=pad_id,
        unk_id=pad_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id,
        add_bos=bool(before),
        add_eos=bool(after),
        cleans=tokenizer.do_clean_text,
        lowercases=tokenizer.do_lower_case,
        chat_template=tokenizer.chat_template,
        other_stop_ids=[id_ for id_ in stop_ids if id_ != eos_id],
    )
