"""What `--vocab` names where it may be anyone's tokenizer."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..saved import load_source
from ..saved.layout import CONFIG_FILE, EMOJI_FILE, MODEL_CONFIG_FILE, TOKENIZER_FILE, VOCAB_FILE
from ..saved.lookup import SENTENCEPIECE_SUFFIXES
from ..vocabulary import catalog
from .measured import Measurable
from .output import is_vocabulary_file

_NAMED = catalog.BUNDLED + catalog.PUBLISHED
# "owner/name" or "name", unless it is more likely a slip for one of our names or for a file.
_HUB_NAME = re.compile(r"(?!swe-|ja-)(\w[\w.-]*/)?\w[\w.-]*(?<!\.txt)(?<!\.json)(?<!\.model)", re.ASCII)


def load_any_tokenizer(source: str, emoji: str | None = None, folds: Mapping[str, bool] | None = None) -> Measurable:
    """Load one of ours, a sentencepiece model, a tokenizer.json, or a Hugging Face folder or repository.

    `folds` replace the `fold_width` and `fold_variants` of one of ours. Other tokenizers stay as they are.
    """
    path = Path(source)
    if source in _NAMED:
        return load_source(source).with_settings(folds or {})
    if path.is_file() and path.suffix in SENTENCEPIECE_SUFFIXES:
        return _load_sentencepiece(path)
    if path.is_file() and path.suffix == ".json":
        return _load_tokenizer_json(path)
    if _is_other_folder(path) or (not path.exists() and _HUB_NAME.fullmatch(source)):
        return _load_with_transformers(source)
    return load_source(source, emoji).with_settings(folds or {})


def _is_other_folder(path: Path) -> bool:
    is_ours = (path / EMOJI_FILE).exists() or is_vocabulary_file(path / VOCAB_FILE)
    return not is_ours and any((path / name).is_file() for name in (CONFIG_FILE, TOKENIZER_FILE, MODEL_CONFIG_FILE))


def _load_sentencepiece(path: Path) -> Measurable:
    import sentencepiece

    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(path))
    except (OSError, RuntimeError) as error:
        raise ValueError(f"{path} is not a sentencepiece model: {error}") from None


def _load_tokenizer_json(path: Path) -> Measurable:
    import tokenizers

    try:
        return tokenizers.Tokenizer.from_str(path.read_text(encoding="utf-8-sig"))
    except Exception as error:  # the library raises nothing narrower
        raise ValueError(f"{path} is not a tokenizer.json ({error}); give that file, or its folder") from None


def _load_with_transformers(source: str) -> Measurable:
    if Path(source, TOKENIZER_FILE).is_file() and not Path(source, CONFIG_FILE).exists():
        return _load_tokenizer_json(Path(source, TOKENIZER_FILE))  # transformers would guess a class from the model
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # each class fails in its own way
        raise ValueError(
            f"{source} is not one of our vocabularies ({', '.join(catalog.BUNDLED)}), and transformers could not "
            f"load a tokenizer from it: {error}"
        ) from None
