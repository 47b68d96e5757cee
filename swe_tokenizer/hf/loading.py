"""Reading a tokenizer's folder, whichever class and version of transformers wrote it, and checking that it is whole."""

import warnings
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from ..basics.files import read_text
from ..encoder import SWEEncoder
from ..saved.settings import CONFIG_FILE, read_settings
from ..saved.sources import EMOJI_FILE, VOCAB_FILE
from ..vocabulary import GPTSAN_JAPANESE
from . import saving

# Keys of a configuration, and arguments of `from_pretrained`, that are about the load and not about the tokenizer.
_NOT_OPTIONS = (
    *("tokenizer_class", "auto_map", "swe_format", "swe_checksums", "init_inputs", "backend", "is_local"),
    *("tokenizer_file", "special_tokens_map_file", "vocab_file", "emoji_file", "special_tokens_pattern", "use_fast"),
    *("token", "use_auth_token", "cache_dir", "local_files_only", "trust_remote_code", "from_slow", "device_map"),
    *("files_loaded", "_commit_hash", "_is_local"),
)
_PROBE = "今日は 2024年1月15日、1,000円。\r\n\thttps://example.com/ a@example.com 03-1234-5678 ─═ ｶﾞｲﾄﾞ é안𩸽 ¡⊕ <SP>"


def read_folder(files: dict[str, str | None], source: str, overrides: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name of the class that saved, and the constructor's arguments.

    `files` holds the local path, or None, of each file that transformers looked for.
    """
    config, compat = read_settings(files, source)
    paths: dict[str, Any] = {key: overrides.get(key) or files.get(key) for key in ("vocab_file", "emoji_file")}
    for path, name in zip(paths.values(), (VOCAB_FILE, EMOJI_FILE), strict=True):
        if not path:
            raise FileNotFoundError(
                f"{source} has no {name}; an SWE tokenizer's folder holds {VOCAB_FILE} and {EMOJI_FILE}"
            )

    options = dict(config)
    if compat == GPTSAN_JAPANESE and "swe_format" not in config:
        warnings.warn(
            f"{source}: GPTSAN's own class wraps each text as <|startoftext|>prefix<|segmenter|>text. This one "
            "keeps its ids but adds nothing, so type those two tokens where the model expects them.",
            stacklevel=5,
        )
    if overrides.get("style", options.get("style")) != options.get("style"):
        options.pop("model_input_names", None)
    options |= _chat_template(files) | overrides
    options = {name: value for name, value in options.items() if name not in _NOT_OPTIONS}

    encoder = SWEEncoder.from_files(*paths.values(), compat=options.pop("compat", compat))
    if (exported := files.get("tokenizer_file")) and not (overrides.keys() & {*paths, "compat"}):
        _check_agreement(Path(exported), encoder, config)
    return str(config.get("tokenizer_class")), options | paths | {"_encoder": encoder, "name_or_path": source}


def _chat_template(files: dict[str, str | None]) -> dict[str, Any]:
    templates = {
        "default" if key == "chat_template_file" else key.removeprefix("chat_template_"): read_text(path, "template")
        for key, path in files.items()
        if key.startswith("chat_template_") and path
    }
    return {"chat_template": templates["default"] if list(templates) == ["default"] else templates} if templates else {}


def _check_agreement(path: Path, encoder: SWEEncoder, config: dict[str, Any]) -> None:
    """Refuse a tokenizer.json that gives other ids than the vocabulary: programs that read only it would go wrong."""
    if config.get("swe_checksums") == saving.checksums(encoder, path.read_bytes(), config):
        return
    # Something was edited, or only laid out anew, so compare what the files do.
    if difference := _difference(path, encoder, config):
        raise ValueError(
            f"{path} and {encoder.vocabulary.source} disagree: {difference}. Restore the files that were saved "
            f"together; or, if {VOCAB_FILE} and {EMOJI_FILE} are right, delete {path.name}, load the folder and save it"
        )


def _difference(path: Path, encoder: SWEEncoder, config: dict[str, Any]) -> str | None:
    try:
        backend = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        return f"{path.name} cannot be read ({error})"
    vocabulary = encoder.vocabulary
    if (size := backend.get_vocab_size(with_added_tokens=False)) != len(vocabulary):
        return f"they have {size} and {len(vocabulary)} ids"
    for id_, token in enumerate(vocabulary.tokens):
        if backend.id_to_token(id_) != token:
            return f"id {id_} is {backend.id_to_token(id_)!r} in one and {token!r} in the other"
    recorded = config.get("swe_checksums")
    if isinstance(recorded, dict) and recorded.get("vocabulary") != encoder.checksum:
        return f"{VOCAB_FILE} or {EMOJI_FILE} has changed since {path.name} was made from them"
    controls = {id_: token for token, id_ in vocabulary.control_ids.items()}
    exported = {id_: token.content for id_, token in backend.get_added_tokens_decoder().items()}
    if odd := (controls | exported).items() ^ (controls | saving.added_contents(config)).items():
        id_, token = min(odd)
        return f"only one of {path.name} and {CONFIG_FILE} gives {token!r:.60} the id {id_}"
    if "style" not in config and backend.num_special_tokens_to_add(False):
        return f"{path.name} adds special tokens to a text, and {CONFIG_FILE} has no style that says so"

    backend.no_padding()
    backend.no_truncation()
    backend.encode_special_tokens = True
    cut_out = [token.content for token in backend.get_added_tokens_decoder().values() if not token.special]
    samples = [_PROBE, *encoder.emoji.tags, *(name for name in vocabulary.ids if name not in vocabulary.bracketed)]
    samples = [sample for sample in samples if not any(token in sample for token in cut_out)]
    texts = ["\n".join(samples[start : start + 50]) for start in range(0, len(samples), 50)]
    expected = encoder.encode_batch(texts, clean=bool(config.get("do_clean_text")), split_special_tokens=True)
    for text, ids, found in zip(texts, expected, backend.encode_batch(texts, add_special_tokens=False), strict=True):
        if found.ids != ids:
            return f"they give different ids for {text!r:.80}"
    return None
