"""The names of the files in a tokenizer's folder. docs/formats.md says what each holds."""

import itertools
import re
from collections.abc import Container

VOCAB_FILE = "vocab.txt"
EMOJI_FILE = "emoji.json"
TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "tokenizer_config.json"
TEMPLATE_FILE = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
CLASS_FILE = "tokenization_swe.py"

# These are only read. The first is the model's; older versions of transformers kept settings in the others.
MODEL_CONFIG_FILE = "config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"

_FOREIGN_FILE = re.compile(
    r"tekken\.json|vocab\.json|merges\.txt|tokenizer(\.mm)?\.model(\.v\w+)?"
    r"|(tiktoken|spiece|spm|sentencepiece|sentencepiece\.bpe)\.model"
)


def is_foreign(name: str) -> bool:
    """Whether this is the vocabulary of another kind of tokenizer, which some loaders would take in place of ours."""
    return _FOREIGN_FILE.fullmatch(name) is not None


def is_template(name: str) -> bool:
    """Whether this is a chat template's file. `name` is its path within the folder."""
    return name == TEMPLATE_FILE or (name.startswith(f"{TEMPLATE_FOLDER}/") and name.endswith(".jinja"))


def is_superseded(name: str) -> bool:
    """Whether loaders would apply this file of an earlier tokenizer to a new one that does not replace it."""
    return name in (TOKENIZER_FILE, SPECIAL_TOKENS_FILE, ADDED_TOKENS_FILE)


def is_vocabulary(name: str) -> bool:
    """Whether a folder with this file has a tokenizer, of any kind."""
    return name in (VOCAB_FILE, TOKENIZER_FILE, CONFIG_FILE) or is_foreign(name)


def backup_name(name: str, taken: Container[str]) -> str:
    """The name, not among `taken`, under which a replaced file is set aside.

    Loaders look for some files by how their names begin, for others by how they end, and for templates by their
    folder. So both ends change, and the backup lies at the top of the folder.
    """
    choices = (f"replaced-{name.replace('/', '-')}.{number}.bak" for number in itertools.count(1))
    return next(choice for choice in choices if choice not in taken)
