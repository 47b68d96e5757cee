"""How a folder tells AutoTokenizer which class to load.

Beside some models, which differ by version, transformers 5 overrules `tokenizer_class` with the model's own class, and
that gives wrong ids. Only an `auto_map` stops it, so every folder has one. But an `auto_map` beside a class that
transformers does not know makes it ask to run remote code. So `tokenizer_class` names the stock class, which needs only
tokenizer.json, and the `auto_map` records which of our classes saved.
"""

from typing import Any

from .layout import CLASS_FILE

STOCK_CLASS = "PreTrainedTokenizerFast"  # the one name for the stock fast class that transformers 4.57 and 5 both read

_MODULE = CLASS_FILE.removesuffix(".py")
_OUR_CLASSES = ("SWETokenizer", "SWETokenizerFast")

CLASS_CODE = '''\
"""The classes that the auto_map in tokenizer_config.json can name. Loading does not need trust_remote_code."""

import transformers


class PreTrainedTokenizerFast(transformers.PreTrainedTokenizerFast):
    pass


try:
    from swe_tokenizer import SWETokenizer, SWETokenizerFast
except ImportError:
    SWETokenizer = SWETokenizerFast = PreTrainedTokenizerFast
'''


def class_settings(name: str, *, is_exported: bool) -> dict[str, Any]:
    """The settings of a folder that is to load as the class `name`, which may be a user's subclass of ours."""
    ours = "SWETokenizerFast" if name.endswith("Fast") else "SWETokenizer"
    mapped = STOCK_CLASS if name == STOCK_CLASS else ours
    declared = STOCK_CLASS if is_exported and name in _OUR_CLASSES else name
    return {"tokenizer_class": declared, "auto_map": {"AutoTokenizer": [f"{_MODULE}.{mapped}", None]}}


def our_class(settings: dict[str, Any]) -> str | None:
    """The name of the class of ours that wrote `class_settings` here, if one did."""
    for name in _OUR_CLASSES:
        if class_settings(name, is_exported=True).items() <= settings.items():
            return name
    return None
