"""Whether a tokenizer can stand beside the model that a repository holds, judged by the model's config.json."""

import inspect
from collections.abc import Iterator
from typing import Any

from transformers import CONFIG_MAPPING, PreTrainedTokenizerBase

from ..saved.model import VOCABULARY_KEY, fits

# Where a model that is made of several keeps the settings of a part that reads or writes text.
_TEXT_PARTS = (
    *("text_config", "llm_config", "language_config", "thinker_config"),
    *("decoder", "generator", "encoder", "text_encoder"),
)


def check_fit(tokenizer: PreTrainedTokenizerBase, repo_id: str, config: dict[str, Any]) -> None:
    """Replacing the tokenizer of a model that was made for another would break it for all its users."""
    parts = list(_text_parts(config))
    # Only one part has to fit: a translation model may have a vocabulary for each side.
    sizes = [size for size in map(_size_of_part, parts) if size]
    if not sizes and isinstance(config.get("vocab_size"), int):
        sizes = [config["vocab_size"]]
    users = [config, *(part for part in parts if fits(_size_of_part(part) or len(tokenizer), len(tokenizer)))]
    text_ends = [id_ for part in users for id_ in _end_ids(part) if _is_text(tokenizer, id_)]

    if sizes and not any(fits(size, len(tokenizer)) for size in sizes):
        problem = f"has {sizes[0]:,} embeddings, but this tokenizer has {len(tokenizer):,} ids"
    elif any(part.get(VOCABULARY_KEY) not in (None, tokenizer.swe_encoder.checksum) for part in users):
        problem = "was transferred to another vocabulary"
    elif text_ends:
        text = tokenizer.decode(text_ends[:1])
        problem = f"has the eos_token_id {text_ends[0]}, which is the text {text!r} in this tokenizer"
    else:
        return
    raise ValueError(
        f"the model in {repo_id} {problem}, so nothing was pushed. Fit the model with "
        "swe_tokenizer.hf.transfer_embeddings and push it first, or choose another name"
    )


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
