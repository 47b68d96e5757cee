"""The work of `swe-tokenizer graft`: from a host's name or folder to a new folder with the grafted model."""

import importlib.util
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer

from ..basics.checks import check_local
from ..basics.files import StrPath
from ..graft.tokenizer import graft_tokenizer, save_graft
from ..hub.graft_card import GraftSummary, make_graft_card
from ..saved.layout import CONFIG_FILE, MODEL_CONFIG_FILE, TOKENIZER_FILE
from ..saved.lookup import load_encoder
from . import transfer_embeddings

# What the characters per token are measured on, if the user gives no text.
SAMPLE = (
    "昨日は朝から雨が降っていたので、駅前の図書館で一日を過ごしました。"
    "市は来年度から、高齢者を対象にした健康相談の窓口を三か所に増やすと発表した。"
    "ねえ、今度の週末って空いてる？新しくできたカフェに行ってみたいんだけど。"
    "設定ファイルを変更した場合は、サーバーを再起動してからログを確認してください。"
    "鎌倉時代に建てられたこの寺は、火災で二度焼け落ち、江戸時代の初めに再建された。"
)
_LICENCE_FILES = ("LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE", "USE_POLICY.md")


def write_graft(
    source: str,
    output: StrPath,
    *,
    vocab: StrPath,
    tokenizer_only: bool = False,
    texts: Sequence[str] = (),
    report: Callable[[str], None] = lambda _: None,
) -> GraftSummary:
    """Graft on to the model that `source` names, and write it to `output`, which must be new or empty.

    `texts` are Japanese documents to measure on. `report` is told of each step as it begins.
    """
    check_local(output)
    _check_output(Path(output))
    if not tokenizer_only and importlib.util.find_spec("torch") is None:
        raise ImportError("a model needs torch; install the finetune extra, or pass --tokenizer-only")
    encoder = load_encoder(vocab)

    with _new_folder(Path(output)) as folder:
        report("Reading the host's tokenizer")
        host = load_host(source)
        if not tokenizer_only and not _file_of(source, MODEL_CONFIG_FILE):
            raise FileNotFoundError(f"{source} holds no model; pass --tokenizer-only to graft its tokenizer alone")
        report("Grafting and checking")
        grafted = graft_tokenizer(host, encoder)
        summary = GraftSummary(
            source=source,
            has_model=not tokenizer_only,
            old_size=len(host),
            new_size=len(grafted),
            before=_characters_per_token(host, texts or [SAMPLE]),
            after=_characters_per_token(grafted, texts or [SAMPLE]),
            is_sample=not texts,
        )
        report("Writing the tokenizer")
        save_graft(grafted, folder)
        for name in _LICENCE_FILES:
            if file := _file_of(source, name):
                (folder / name).write_bytes(file.read_bytes())
        card = make_graft_card(summary, encoder, host_card=_file_of(source, "README.md"))
        (folder / "README.md").write_bytes(card.encode())
        if not tokenizer_only:  # last, so that even the unfinished folder never holds a model without its tokenizer
            report("Reading the host's model")
            model = _load_model(source)
            report("Starting the new embeddings")
            transfer_embeddings(model, host, grafted)
            report("Writing the model")
            model.save_pretrained(folder)
    return summary


def load_host(source: str) -> Any:
    """Load a tokenizer with the steps that its own tokenizer.json has.

    transformers 5 replaces them by those of the tokenizer's class, and so drops SmolLM2's step for digits. With the
    file's steps back, each loader treats the grafted folder as it treats the host's.
    """
    if os.path.isfile(source):
        raise NotADirectoryError(f"{source} is a file; give the folder that holds the host's tokenizer")
    if not any(_file_of(source, name) for name in (TOKENIZER_FILE, CONFIG_FILE, MODEL_CONFIG_FILE)):
        raise FileNotFoundError(
            f"{source}: no folder or Hub repository with a tokenizer was found by this name. Check the spelling and "
            "the connection; for a private or gated repository, run hf auth login"
        )
    with _reading("tokenizer", source):
        host = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if (file := _file_of(source, TOKENIZER_FILE)) and getattr(host, "is_fast", False):
            stored = Tokenizer.from_file(str(file))
            for step in ("normalizer", "pre_tokenizer", "decoder"):
                setattr(host.backend_tokenizer, step, getattr(stored, step))
        if host.get_vocab().keys() <= set(host.get_added_vocab()):  # transformers 5 makes one up from config.json
            raise FileNotFoundError("its vocabulary is missing")
    return host


def _load_model(source: str) -> Any:
    """Load the model in the class and the number format that it was saved in, so that no weight is lost or rounded."""
    with _reading("model", source):
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    named = (config.architectures or ["AutoModelForCausalLM"])[0]
    if not hasattr(transformers, named):
        raise ValueError(
            f"{source} is a {named}, which transformers does not have; pass --tokenizer-only, then load the model "
            "yourself and call transfer_embeddings"
        )
    with _reading("model", source):
        return getattr(transformers, named).from_pretrained(source, dtype="auto")


@contextmanager
def _reading(part: str, source: str) -> Iterator[None]:
    """The libraries raise errors of many kinds for a damaged file, and most name neither it nor its folder."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())
        raise ValueError(
            f"transformers cannot load the {part} of {source} ({type(error).__name__}: {cause:.300}); "
            "check that its files are all there and whole"
        ) from error


def _file_of(source: str, name: str) -> Path | None:
    if os.path.isdir(source):
        file = Path(source, name)
        return file if file.is_file() else None
    try:
        return Path(transformers.utils.cached_file(source, name))
    except (OSError, ValueError):
        return None


def _characters_per_token(tokenizer: Any, texts: Sequence[str]) -> float:
    tokens = sum(len(tokenizer.encode(text, add_special_tokens=False, verbose=False)) for text in texts)
    return sum(map(len, texts)) / max(tokens, 1)


def _check_output(output: Path) -> None:
    """A folder that holds anything is refused, which also protects the host's."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise FileExistsError(f"{output} is in use, and a graft never writes over anything; give a new folder")
    if output.exists() and (os.path.ismount(output) or output.samefile(".")):
        raise FileExistsError(
            f"{output} cannot be replaced in one step; give a new folder in it, such as {output / 'model'}"
        )


@contextmanager
def _new_folder(output: Path) -> Iterator[Path]:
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
