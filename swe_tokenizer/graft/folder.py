"""The work of `swe-tokenizer graft`: a copy of the host's folder, with only the vocabulary and its rows changed."""

import importlib.util
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from ..basics.checks import check_local
from ..basics.files import StrPath, write_files
from ..hub.graft_card import GraftSummary, make_graft_card
from ..saved import layout
from ..saved.lookup import load_encoder
from ..saved.model import GRAFT_KEY, HASH_SETTINGS, SIZE_SETTINGS, has_rows_for
from .construction import GraftOptions
from .files import Files, is_tokenizer_file, json_bytes
from .host import GraftError, ids_of
from .loading import as_folder, with_changes
from .record import graft_record
from .source import CARD_FILE, Source
from .tokenizer import Grafted, graft_files, parsed_host

# What the characters per token are measured on, if the user gives no text.
SAMPLE = (
    "昨日は朝から雨が降っていたので、駅前の図書館で一日を過ごしました。"
    "市は来年度から、高齢者を対象にした健康相談の窓口を三か所に増やすと発表した。"
    "ねえ、今度の週末って空いてる？新しくできたカフェに行ってみたいんだけど。"
    "設定ファイルを変更した場合は、サーバーを再起動してからログを確認してください。"
    "鎌倉時代に建てられたこの寺は、火災で二度焼け落ち、江戸時代の初めに再建された。"
)

_ANOTHER_WAY = "pass --tokenizer-only to graft its tokenizer alone"


def write_graft(
    name: str,
    output: StrPath,
    *,
    vocab: StrPath,
    options: GraftOptions,
    tokenizer_only: bool = False,
    report: Callable[[str], None] = lambda _: None,
) -> GraftSummary:
    """Graft on to the model that `name` names, and write it to `output`, which must be new or empty.

    `report` is told of each step as it begins.
    """
    check_local(output)
    check_output(Path(output))
    if not tokenizer_only and importlib.util.find_spec("torch") is None:
        raise ImportError("a model needs torch; install the finetune extra, or pass --tokenizer-only")
    encoder = load_encoder(vocab)
    source = Source(name)
    config = source.config()
    weights = [] if tokenizer_only else source.weights()
    if weights:
        _check_config(config, name)

    report("Reading the host's tokenizer")
    host, files = load_tokenizer(source)
    if weights and not has_rows_for(config["vocab_size"], host):
        raise GraftError(
            f"the model of {name} has {config['vocab_size']:,} embeddings, but its tokenizer has {len(host):,} ids; "
            "put the tokenizer that it was trained with into its folder"
        )
    report("Grafting and checking")
    done = graft_files(files, encoder, options, is_second=graft_record(host) is not None)
    left_out = source.left_out(weights) + [file for file in files if file not in done.files]
    texts = options.texts or [SAMPLE]
    summary = GraftSummary(
        source=name,
        has_model=not tokenizer_only,
        old_size=done.record.first_id,
        new_size=done.record.first_id + done.record.new_ids,
        before=_characters_per_token(done.host.tokenizer, texts),
        after=_characters_per_token(done.graft.tokenizer, texts),
        is_sample=not options.texts,
        keeps_chinese=done.graft.keeps_chinese,
        refused_words=done.graft.refused_words,
        left_out=left_out if weights else [],
    )

    with new_folder(Path(output)) as folder:
        write_files(folder, done.files)
        card = make_graft_card(
            summary, encoder, host_card=source.path(CARD_FILE) if CARD_FILE in source.files else None
        )
        (folder / CARD_FILE).write_bytes(card.encode())
        not_copied = {*done.files, *left_out, *weights, CARD_FILE, layout.MODEL_CONFIG_FILE}
        copy_files(source, [file for file in source.files if file not in not_copied], folder)
        if weights:
            report("Writing the weights")
            config = _write_weights(source, weights, config, done, folder)
            (folder / layout.MODEL_CONFIG_FILE).write_bytes(json_bytes(config))
        elif "tokenizer_class" not in source.config(layout.CONFIG_FILE) and config:
            copy_files(source, [layout.MODEL_CONFIG_FILE], folder)  # AutoTokenizer finds the class by it
    return summary


def copy_files(source: Source, names: list[str], folder: Path) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.path(name), folder / name)


def _check_config(config: dict[str, Any], name: str) -> None:
    size = config.get("vocab_size")
    has_parts = any(isinstance(part, dict) and "vocab_size" in part for part in config.values())
    if config.get("is_encoder_decoder") or has_parts or "text_config" in config:
        raise GraftError(f"{name} is made of several models, and only a plain one can take a graft; {_ANOTHER_WAY}")
    if not isinstance(size, int):
        raise GraftError(f"the {layout.MODEL_CONFIG_FILE} of {name} has no vocab_size; add it, or {_ANOTHER_WAY}")
    other_sizes = [key for key in SIZE_SETTINGS if config.get(key) not in (None, size)]
    if settings := other_sizes + [key for key in HASH_SETTINGS if config.get(key)]:
        raise GraftError(f"{name} depends on ids in a way that a graft cannot follow ({settings[0]}); {_ANOTHER_WAY}")


def load_tokenizer(source: Source) -> tuple[PreTrainedTokenizerFast, Files]:
    """Load it from its own files alone. Beside a tekken.json, transformers would hand it to another library."""
    files = {name: source.path(name).read_bytes() for name in source.files if is_tokenizer_file(name)}
    config = {layout.MODEL_CONFIG_FILE: json_bytes(source.config())} if source.config() else {}
    has_own_code = "auto_map" in source.config() or "auto_map" in source.config(layout.CONFIG_FILE)
    loader = PreTrainedTokenizerFast if has_own_code and layout.TOKENIZER_FILE in files else AutoTokenizer
    try:
        with as_folder(files | config) as folder:
            tokenizer = loader.from_pretrained(folder, trust_remote_code=False)
        if tokenizer.get_vocab().keys() <= set(tokenizer.get_added_vocab()):  # transformers 5 makes one up
            raise FileNotFoundError("its vocabulary is missing")
    except Exception as error:  # the libraries raise errors of many kinds, and most name neither file nor folder
        cause = " ".join(str(error).split())
        raise ValueError(
            f"transformers cannot load the tokenizer of {source.name} ({type(error).__name__}: {cause:.300}); "
            "check that its files are all there and whole"
        ) from error
    parsed_host(tokenizer)
    return tokenizer, with_changes(files, tokenizer, tokenizer)


def _write_weights(
    source: Source, weights: list[str], config: dict[str, Any], done: Grafted, folder: Path
) -> dict[str, Any]:
    """Return the config that goes with them."""
    from .rows import Extension
    from .weights import is_table, patch_weights

    extension = Extension.of(done.host, done.graft.tokenizer)
    tables = []

    def extend(name: str, tensor: Any) -> Any:
        if not is_table(name, tensor, config):
            return None
        tables.append(name)
        return extension.extended(tensor)

    patch_weights({name: source.path(name) for name in weights}, folder, extend)
    if not tables:
        raise GraftError(f"no tensor of {source.name} has the {config['vocab_size']:,} rows that its config names")
    sizes = {key: extension.row_count(config[key]) for key in SIZE_SETTINGS if config.get(key) is not None}
    return config | sizes | {GRAFT_KEY: done.record.stored()}


def _characters_per_token(tokenizer: Tokenizer, texts: Sequence[str]) -> float:
    return sum(map(len, texts)) / max(sum(map(len, ids_of(tokenizer, texts))), 1)


def check_output(output: Path) -> None:
    """A folder that holds anything is refused, which also protects the host's."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise FileExistsError(f"{output} exists, and this command never writes over anything; give a new folder")
    if output.exists() and (os.path.ismount(output) or output.samefile(".")):
        raise FileExistsError(
            f"{output} cannot be replaced in one step; give a new folder in it, such as {output / 'model'}"
        )


@contextmanager
def new_folder(output: Path) -> Iterator[Path]:
    """Yield a folder that takes the name `output` in one step when the block ends, so that a kill leaves no half."""
    target = output.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".graft-", dir=target.parent) as home:
        folder = Path(home, "unfinished")
        folder.mkdir()
        yield folder
        if target.exists():
            target.rmdir()
        folder.rename(target)
