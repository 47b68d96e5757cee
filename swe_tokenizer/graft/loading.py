"""Between a tokenizer of transformers and the files that it came from."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from ..basics.files import write_files
from ..hf.backend import state_of
from ..hf.versions import extra_token_settings, listed_and_named_tokens
from ..saved import layout
from ..saved.classes import STOCK_CLASS
from ..saved.layout import CONFIG_FILE, TOKENIZER_FILE
from ..saved.settings import ROLES
from .files import NAMES, SENTENCEPIECE_FILE, Files, is_tokenizer_file, json_bytes

_PLAIN_SETTINGS = ("model_max_length", "padding_side", "truncation_side", "clean_up_tokenization_spaces")


@contextmanager
def as_folder(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, files)
        yield Path(folder)


def loaded_like(tokenizer: PreTrainedTokenizerFast, files: Files) -> PreTrainedTokenizerFast:
    with as_folder(files) as folder:
        return type(tokenizer).from_pretrained(folder)


def cuts_alike(one: PreTrainedTokenizerFast, other: PreTrainedTokenizerFast) -> bool:
    parts = ("normalizer", "pre_tokenizer", "model", "decoder")
    return all(state_of(one.backend_tokenizer, part) == state_of(other.backend_tokenizer, part) for part in parts)


def original_files(tokenizer: PreTrainedTokenizerFast) -> Files | None:
    """The files that the tokenizer was loaded from, if they are still there and it has not been made to cut otherwise.

    They hold more than the tokenizer does: transformers 5 drops SmolLM2's step for digits when it loads them.
    """
    source = str(tokenizer.name_or_path)
    if not source:
        return None
    if Path(source).is_dir():
        files = _read(Path(source))
    else:
        try:
            found = next(filter(None, (try_to_load_from_cache(source, name) for name in NAMES[:2])), None)
        except ValueError:  # a folder that is gone, whose path is no name on the Hub
            return None
        files = _read(Path(found).parent) if isinstance(found, str) else {}
    try:
        pristine = loaded_like(tokenizer, files)
    except Exception:  # each class fails in its own way on files that are not its own
        return None
    return with_changes(files, pristine, tokenizer) if cuts_alike(pristine, tokenizer) else None


def names_in(folder: Path) -> list[str]:
    """The paths within `folder` of all that a loader may read: its entries, and the templates in its subfolders."""
    return [path.relative_to(folder).as_posix() for path in [*folder.glob("*"), *folder.glob("*/*.jinja")]]


def _read(folder: Path) -> Files:
    names = filter(is_tokenizer_file, names_in(folder))
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def made_up_files(tokenizer: PreTrainedTokenizerFast) -> Files:
    """For a tokenizer that has no files of its own. They are in the form of transformers 4, which 5 reads too."""
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = _read(Path(folder))
    if (file := Path(getattr(tokenizer, "vocab_file", None) or "")).suffix == ".model" and file.is_file():
        files[SENTENCEPIECE_FILE] = file.read_bytes()
    config = json.loads(files[CONFIG_FILE])
    if config["tokenizer_class"] == "TokenizersBackend":
        config["tokenizer_class"] = STOCK_CLASS
    if isinstance(config.get("extra_special_tokens"), list):
        listed = config.pop("extra_special_tokens")
        config |= extra_token_settings(listed, config.pop("model_specific_special_tokens", None) or {})
    config["added_tokens_decoder"] = _added_tokens(tokenizer)
    if tokenizer.backend_tokenizer.model.byte_fallback:
        config |= _frame_settings(tokenizer)
        # With True, Llama's class in transformers 4 ignores tokenizer.json, and with None its slow class adds no space.
        if config.get("add_prefix_space") is not False:
            config.pop("add_prefix_space", None)
        if hasattr(tokenizer, "legacy"):  # it decides whether a space follows each special token
            config["legacy"] = tokenizer.legacy
    return files | {CONFIG_FILE: json_bytes(config)}


def with_changes(files: Files, pristine: PreTrainedTokenizerFast, tokenizer: PreTrainedTokenizerFast) -> Files:
    """Write into the files what a program has changed: `pristine` is what they load as, and `tokenizer` is wanted.

    The result always has a tokenizer.json, which lists every added token.
    """
    files = dict(files)
    live = json.loads(tokenizer.backend_tokenizer.to_str())
    files.setdefault(TOKENIZER_FILE, json.dumps(live, ensure_ascii=False).encode())
    settings = {name: getattr(tokenizer, name) for name in _PLAIN_SETTINGS}
    settings = {name: value for name, value in settings.items() if value != getattr(pristine, name)}
    document = {}

    roles = {role: getattr(tokenizer, role) for role in ROLES if getattr(tokenizer, role) != getattr(pristine, role)}
    settings |= roles
    listed, named = listed_and_named_tokens(tokenizer)
    if {*listed, *named.values()} - {*pristine.all_special_tokens, *roles.values()}:
        settings |= extra_token_settings(listed, {name: token for name, token in named.items() if name not in ROLES})
    in_file = Tokenizer.from_buffer(files[TOKENIZER_FILE]).get_added_tokens_decoder()
    is_changed = _added_tokens(tokenizer) != _added_tokens(pristine)
    if is_changed or tokenizer.added_tokens_decoder.keys() - in_file.keys():
        document["added_tokens"] = live["added_tokens"]
    if is_changed or roles:  # with this setting, loaders pass over special_tokens_map.json and added_tokens.json
        settings["added_tokens_decoder"] = _added_tokens(tokenizer)
    if tokenizer.encode("a", "b") != pristine.encode("a", "b"):
        document["post_processor"] = live["post_processor"]
        settings |= _frame_settings(tokenizer)

    template = tokenizer.chat_template
    if template != pristine.chat_template:
        files = {name: content for name, content in files.items() if not layout.is_template(name)}
        by_name = [{"name": name, "template": template[name]} for name in template] if type(template) is dict else None
        settings["chat_template"] = by_name or template
    for name, changes in {CONFIG_FILE: settings, TOKENIZER_FILE: document, layout.SPECIAL_TOKENS_FILE: roles}.items():
        if changes and (name in files or name == CONFIG_FILE):
            files[name] = json_bytes(json.loads(files.get(name, b"{}")) | changes)
    return files


def with_class_name(files: Files, tokenizer: PreTrainedTokenizerFast) -> Files:
    """For a folder without a model. GPT-2's files name no class, because AutoTokenizer finds it by the model."""
    config = json.loads(files[CONFIG_FILE])
    if config.get("tokenizer_class"):
        return files
    is_stock = type(tokenizer) is PreTrainedTokenizerFast
    name = STOCK_CLASS if is_stock else type(tokenizer).__name__.removesuffix("Fast")
    return files | {CONFIG_FILE: json_bytes(config | {"tokenizer_class": name})}


def _added_tokens(tokenizer: PreTrainedTokenizerFast) -> dict[str, Any]:
    return {str(id_): token.__getstate__() for id_, token in sorted(tokenizer.added_tokens_decoder.items())}


def _frame_settings(tokenizer: PreTrainedTokenizerFast) -> dict[str, bool]:
    """Llama's class in transformers 4 puts special tokens around a text by these, whatever tokenizer.json says."""
    ids = tokenizer.encode("a")
    return {"add_bos_token": ids[0] == tokenizer.bos_token_id, "add_eos_token": ids[-1] == tokenizer.eos_token_id}
