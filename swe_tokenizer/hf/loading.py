"""Reading a tokenizer's folder, whichever class and version of transformers wrote it, and checking that it is whole."""

import warnings
from pathlib import Path
from typing import Any, TypedDict

import msgspec
from tokenizers import AddedToken, Tokenizer

from ..encoder import SWEEncoder
from ..files import read_text
from ..sources import CONFIG_FILE, EMOJI_FILE, VOCAB_FILE, read_config, saved_compat
from ..vocabulary import GPTSAN_JAPANESE, Vocabulary
from . import saving, styles
from .added import AddedTokens

_FLAGS = ("special", "lstrip", "rstrip", "single_word")
# Keys of a configuration, and arguments of `from_pretrained`, that are about the load and not about the tokenizer.
_NOT_OPTIONS = (
    *(
        "tokenizer_class",
        "auto_map",
        "swe_format",
        "swe_checksums",
        "init_inputs",
        "backend",
        "is_local",
        "files_loaded",
    ),
    *("tokenizer_file", "special_tokens_map_file", "vocab_file", "emoji_file", "special_tokens_pattern", "use_fast"),
    *(
        "token",
        "cache_dir",
        "local_files_only",
        "trust_remote_code",
        "from_slow",
        "device_map",
        "_commit_hash",
        "_is_local",
    ),
)
_PROBE = "今日は 2024年1月15日、1,000円。\r\n\thttps://example.com/ a@example.com 03-1234-5678 ─═ ｶﾞｲﾄﾞ é안𩸽 ¡⊕ <SP>"


class _SavedToken(TypedDict):
    content: str


class _NamedTemplate(TypedDict):
    name: str
    template: str


_Token = str | _SavedToken


class _Settings(TypedDict, total=False):
    """The types of the settings that matter. Unchecked, a hand-written "false" would switch cleaning on."""

    style: str
    compat: str | None
    dropout: float
    do_clean_text: bool | None
    add_bos_token: bool | None
    add_eos_token: bool | None
    split_special_tokens: bool | None
    clean_up_tokenization_spaces: bool | None
    model_max_length: int | float | None
    model_input_names: list[str]
    chat_template: str | list[_NamedTemplate] | None
    added_tokens_decoder: dict[int, _Token]
    additional_special_tokens: list[_Token] | None
    extra_special_tokens: list[_Token] | dict[str, _Token] | None


def _check_types(settings: dict[str, Any], source: str) -> None:
    roles = {name: value for name, value in settings.items() if name in styles.ROLES}
    try:
        msgspec.convert(settings, _Settings, str_keys=True)
        msgspec.convert(roles, dict[str, _Token | None])
    except msgspec.ValidationError as error:
        raise ValueError(f"{Path(source, CONFIG_FILE)}: {error}; correct the file, or save the folder again") from None


def read_folder(files: dict[str, str | None], source: str, overrides: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name of the class that saved, and the constructor's arguments.

    `files` holds the local path, or None, of each file that transformers looked for.
    """

    def config_in(key: str) -> dict[str, Any]:
        return read_config(path) if (path := files.get(key)) else {}

    config = config_in("tokenizer_config_file")
    is_ours = "swe_format" in config
    compat = saved_compat(
        config, {} if is_ours or "tokenizer_class" in config else config_in("model_config_file"), source
    )
    paths: dict[str, Any] = {key: overrides.get(key) or files.get(key) for key in ("vocab_file", "emoji_file")}
    for path, name in zip(paths.values(), (VOCAB_FILE, EMOJI_FILE), strict=True):
        if not path:
            raise FileNotFoundError(
                f"{source} has no {name}; an SWE tokenizer's folder holds {VOCAB_FILE} and {EMOJI_FILE}"
            )

    options = dict(config)
    if "added_tokens_decoder" not in config:  # older versions of transformers kept these in files of their own
        options |= config_in("special_tokens_map_file")
        options["added_tokens_decoder"] = {str(id_): token for token, id_ in config_in("added_tokens_file").items()}
    _check_types(options, source)
    if compat and not is_ours:
        options = styles.LEGACY_ROLES[compat] | options | {"clean_up_tokenization_spaces": False}
        if compat == GPTSAN_JAPANESE:
            warnings.warn(
                f"{source}: GPTSAN's own class wraps each text as <|startoftext|>prefix<|segmenter|>text. This one "
                "keeps its ids but adds nothing, so type those two tokens where the model expects them.",
                stacklevel=5,
            )
    if overrides.get("style", options.get("style")) != options.get("style"):
        options.pop("model_input_names", None)
    options = {name: _revive(value) for name, value in options.items()} | _chat_template(files) | overrides
    options = {name: value for name, value in options.items() if name not in _NOT_OPTIONS}

    encoder = SWEEncoder.from_files(*paths.values(), compat=options.pop("compat", compat))
    if (exported := files.get("tokenizer_file")) and not (overrides.keys() & {*paths, "compat"}):
        _check_agreement(Path(exported), encoder, config)
    return str(config.get("tokenizer_class")), options | paths | {"_encoder": encoder, "name_or_path": source}


def _revive(value: Any) -> Any:
    """Turn each saved token back into an `AddedToken`."""
    if isinstance(value, list):
        return [_revive(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not isinstance(value.get("content"), str):
        return {key: _revive(item) for key, item in value.items()}
    return AddedToken(value["content"], **{flag: bool(value.get(flag)) for flag in _FLAGS})


def _chat_template(files: dict[str, str | None]) -> dict[str, Any]:
    templates = {
        "default" if key == "chat_template_file" else key.removeprefix("chat_template_"): read_text(
            path, "chat template"
        )
        for key, path in files.items()
        if key.startswith("chat_template_") and path
    }
    return {"chat_template": templates["default"] if list(templates) == ["default"] else templates} if templates else {}


def restore_added_tokens(added: AddedTokens, saved: dict[Any, Any], vocabulary: Vocabulary, roles: set[str]) -> None:
    """Give saved added tokens their saved ids, or say why they cannot have them."""
    for id_, token in sorted(((int(id_), token) for id_, token in saved.items()), key=lambda entry: entry[0]):
        holder = added.by_id.get(id_)
        if vocabulary.compat and holder and holder.content != str(token) and holder.content in roles:
            warnings.warn(
                f"the added token {str(token)!r} was saved on the id of {holder.content}, so it is dropped, as "
                "when the class that saved it loads the folder; add it again to give it an id of its own",
                stacklevel=2,
            )
        elif 0 <= id_ <= added.size:
            added.add(token, vocabulary, id_=id_)
        if not 0 <= id_ < added.size or (added.clashes and not vocabulary.compat):
            raise ValueError(
                f"{CONFIG_FILE} gives {str(token)!r} the id {id_}, which does not fit the {len(vocabulary)} rows of "
                f"{vocabulary.source}; the two files are from different tokenizers, so restore the original pair"
            )
    for id_, content in added.clashes.items():
        warnings.warn(
            f"the added token {content!r} shares id {id_} with {vocabulary.tokens[id_]!r}, because the class that "
            "saved it miscounted its rows; the id is kept, but a model cannot tell the two apart",
            stacklevel=2,
        )


def _check_agreement(path: Path, encoder: SWEEncoder, config: dict[str, Any]) -> None:
    """Refuse a tokenizer.json that gives other ids than the vocabulary: programs that read only it would go wrong."""
    if config.get("swe_checksums") == saving.checksums(encoder, path.read_bytes()):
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
