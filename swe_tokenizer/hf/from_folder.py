"""A live tokenizer from a `SavedFolder`: which class, and with which arguments."""

import warnings
from pathlib import Path
from typing import Any

from ..basics.files import StrPath
from ..saved import SavedFolder, agreement, layout
from ..saved.settings import EDITS_KEY
from ..vocabulary import GPTSAN_JAPANESE
from . import styles

# The options that decide what is put around a text.
_FRAME_OPTIONS = ("style", "add_bos_token", "add_eos_token", "bos_token", "eos_token", "cls_token", "sep_token")


def from_folder(asked: type, ours: list[type], folder: Path, source: StrPath, given: dict[str, Any]) -> Any:
    """Load `folder`, which holds the files of `source`. The user has called `asked.from_pretrained(**given)`."""
    replacements = {name: value for name, value in given.items() if name in ("vocab_file", "emoji_file", "compat")}
    saved = SavedFolder.read(folder, replacements)
    if saved.settings["compat"] == GPTSAN_JAPANESE and "swe_format" not in saved.settings:
        warnings.warn(
            f"{source}: GPTSAN's own class wraps each text as <|startoftext|>prefix<|segmenter|>text. This one "
            "keeps its ids but adds nothing, so type those two tokens where the model expects them.",
            stacklevel=3,
        )
    chosen = _class_to_load(asked, ours, saved, given)
    options = saved.constructor_options(given)
    if edits := options.get(EDITS_KEY):
        is_reframed = any(
            given.get(name, saved.settings.get(name)) != saved.settings.get(name) for name in _FRAME_OPTIONS
        )
        if is_reframed:  # as on a live tokenizer, the later choice wins
            options[EDITS_KEY] = {part: edit for part, edit in edits.items() if part != "post_processor"}
    try:
        tokenizer = chosen(folder / layout.VOCAB_FILE, **options, _encoder=saved.encoder, name_or_path=str(source))
    except ValueError as error:
        error.args = (f"{source}: {error}",)
        raise
    if saved.exported and given.keys().isdisjoint(_FRAME_OPTIONS):
        processor = tokenizer.swe_backend_edits.get("post_processor", styles.post_processor(tokenizer))
        agreement.check_frame(processor, saved.exported, folder)
    return tokenizer


def class_hints(given: dict[str, Any]) -> dict[str, Any]:
    """What `_class_to_load` must know, under names that transformers passes on. Question answering needs windows."""
    wants_fast = given.get("use_fast") is True or str(given.get("_from_pipeline")).endswith("question-answering")
    return {"_as_saved": given.get("_from_auto"), "use_fast": wants_fast}


def _class_to_load(asked: type, ours: list[type], saved: SavedFolder, given: dict[str, Any]) -> type:
    if asked not in ours:  # a user's subclass
        return asked
    by_name = {each.__name__: each for each in ours}
    if given["use_fast"] and not saved.is_unexportable:
        return by_name["SWETokenizerFast"]
    # AutoTokenizer adds or strips "Fast" as it sees fit, so the class that it called may not be the one that saved.
    return by_name.get(str(saved.settings.get("tokenizer_class")), asked) if given["_as_saved"] else asked
