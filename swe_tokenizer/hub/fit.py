"""Whether a tokenizer can stand beside the model that a repository holds."""

import inspect
from collections.abc import Iterator
from typing import Any

from transformers import CONFIG_MAPPING, PreTrainedTokenizerBase

from ..saved import SavedFolder
from ..saved.model import VOCABULARY_KEY, fits
from .repository import Repository

# Where a model that is made of several keeps the settings of a part that reads or writes text.
_TEXT_PARTS = (
    *("text_config", "llm_config", "language_config", "thinker_config"),
    *("decoder", "generator", "encoder", "text_encoder"),
)
# With the value that a folder has if it does not name the setting.
_SETTINGS_THAT_CHANGE_IDS = {
    "style": "gpt2",
    "add_bos_token": False,
    "add_eos_token": False,
    "do_clean_text": False,
    "do_lower_case": False,
    "fold_width": False,
    "fold_variants": False,
}


def check_fit(tokenizer: PreTrainedTokenizerBase, saved: SavedFolder, repository: Repository) -> None:
    """Replacing the tokenizer of a model that was made for another would break it for all its users."""
    if not repository.has_model:
        return
    if problem := _problem_in_config(tokenizer, repository.model_config) or _problem_of_replacing(saved, repository):
        raise ValueError(
            f"the model in {repository.name} {problem}, so nothing was pushed. Push the tokenizer that the model was "
            "trained with, or fit the model with swe_tokenizer.hf.transfer_embeddings and push it first. "
            "If you are sure, give --force (force=True in Python)"
        )


def _problem_in_config(tokenizer: PreTrainedTokenizerBase, config: dict[str, Any]) -> str | None:
    parts = list(_text_parts(config))
    # Only one part has to fit: a translation model may have a vocabulary for each side.
    sizes = [size for size in map(_size_of_part, parts) if size]
    if not sizes and isinstance(config.get("vocab_size"), int):
        sizes = [config["vocab_size"]]
    users = [config, *(part for part in parts if fits(_size_of_part(part) or len(tokenizer), len(tokenizer)))]
    text_ends = [id_ for part in users for id_ in _end_ids(part) if _is_text(tokenizer, id_)]

    if sizes and not any(fits(size, len(tokenizer)) for size in sizes):
        return f"has {sizes[0]:,} embeddings, but this tokenizer has {len(tokenizer):,} ids"
    if any(part.get(VOCABULARY_KEY) not in (None, tokenizer.swe_encoder.vocabulary_checksum) for part in users):
        return "was transferred to another vocabulary"
    if text_ends:
        text = tokenizer.decode(text_ends[:1])
        return f"has the eos_token_id {text_ends[0]}, which is the text {text!r} in this tokenizer"
    return None


def _problem_of_replacing(new: SavedFolder, repository: Repository) -> str | None:
    """Two vocabularies of one size look alike in a config, so the tokenizer that is there now must be compared too."""
    old, config, checksum = repository.tokenizer, repository.model_config, new.encoder.vocabulary_checksum
    is_named = any(part.get(VOCABULARY_KEY) == checksum for part in (config, *_text_parts(config)))
    has_left_old_tokenizer = is_named and (old is None or old.encoder.vocabulary_checksum != checksum)
    if not repository.has_tokenizer or has_left_old_tokenizer:
        return None
    if old is None or not new.keeps_vocabulary_of(old):
        return "has a tokenizer with another vocabulary"
    added = new.added_tokens()
    for id_, token in old.added_tokens().by_id.items():
        if added.find_id(token.content) != id_:
            return f"knows the token {token.content!r:.60} by the id {id_}, which this tokenizer does not give it"
    for name, default in _SETTINGS_THAT_CHANGE_IDS.items():
        before, after = old.settings.get(name) or default, new.settings.get(name) or default
        if before != after:
            return f"has a tokenizer with {name}={before!r:.60}, but this one has {name}={after!r}"
    return None


def _text_parts(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name in _TEXT_PARTS:
        if isinstance(part := config.get(name), dict):
            yield part
            yield from _text_parts(part)


def _size_of_part(part: dict[str, Any]) -> int | None:
    """transformers saves a part without the values that are its type's defaults."""
    size = part.get("vocab_size")
    if size is None and str(part.get("model_type")) in CONFIG_MAPPING:
        defaults = inspect.signature(CONFIG_MAPPING[part["model_type"]].__init__).parameters
        size = defaults["vocab_size"].default if "vocab_size" in defaults else None
    return size if isinstance(size, int) else None


def _end_ids(part: dict[str, Any]) -> list[Any]:
    ids = part.get("eos_token_id")
    return ids if isinstance(ids, list) else [ids]


def _is_text(tokenizer: PreTrainedTokenizerBase, id_: object) -> bool:
    return isinstance(id_, int) and 0 <= id_ < tokenizer.vocab_size and id_ not in tokenizer.all_special_ids
