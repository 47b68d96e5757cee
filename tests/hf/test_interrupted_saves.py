"""A save that is killed leaves the old tokenizer, the new one or a refusal. Loading only reads."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import sys

import pytest
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.saved import load_encoder, load_source

TEXT = "今日はAB 天気です"
LOADERS = {
    "SWETokenizer": SWETokenizer.from_pretrained,
    "SWETokenizerFast": SWETokenizerFast.from_pretrained,
    "AutoTokenizer": AutoTokenizer.from_pretrained,
    "stock": PreTrainedTokenizerFast.from_pretrained,
    "load_source": load_source,
    "load_encoder": load_encoder,
}
FILE_OPERATIONS = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")  # as Python's audit events name them


def snapshot(folder):
    """Every name under a folder, with its time of change and its content."""
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def behaviour(tokenizer):
    return tokenizer.encode(TEXT), len(tokenizer), tokenizer.chat_template


def is_killed_while_saving(tokenizer, folder, operation):
    """Save in a process that dies, with no cleaning up, just before its file operation of that number."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 9
    count = itertools.count()

    def die(event, arguments):
        if event in FILE_OPERATIONS and str(arguments[0]).startswith(str(folder)) and next(count) == operation:
            os._exit(9)

    sys.addaudithook(die)
    try:
        tokenizer.save_pretrained(folder)
    finally:
        os._exit(0)


def outcome(load, folder, known):
    try:
        found = behaviour(load(folder))
    except ValueError:
        return "refused"
    return next((name for name, tokenizer in known.items() if behaviour(tokenizer) == found), "wrong")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("differs_in", ["vocabulary", "template"])
def test_a_kill_at_any_file_operation_leaves_the_old_the_new_or_a_refusal(tiny_files, tmp_path, differs_in):
    old = SWETokenizer(*tiny_files["v1"], chat_template="old")
    new = SWETokenizer(*tiny_files["bundled"], style="bert")
    if differs_in == "template":  # no checksum covers it
        new = SWETokenizer(*tiny_files["v1"], chat_template="new", add_eos_token=True)
    old.save_pretrained(tmp_path / "old")
    (tmp_path / "old/tekken.json").write_text("{}")
    (tmp_path / "old/model.safetensors").write_text("weights")
    outcomes = []
    for operation in itertools.count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(operation))
        if not is_killed_while_saving(new, folder, operation):
            break
        before = snapshot(folder)
        (found,) = {outcome(LOADERS[name], folder, {"old": old, "new": new}) for name in ("SWETokenizer", "stock")}
        outcomes.append(found)
        assert (folder / "model.safetensors").read_text() == "weights"
        if found != "refused":
            continue
        for name in ("SWETokenizer", "AutoTokenizer", "load_source"):
            with pytest.raises(ValueError, match=r"interrupted.*Save it again.*\.stage\."):
                LOADERS[name](folder)
        assert snapshot(folder) == before

        saved_again = shutil.copytree(folder, tmp_path / f"{operation}-again")
        new.save_pretrained(saved_again)
        finish_as_the_notice_says(folder)
        for mended in (saved_again, folder):
            assert behaviour(SWETokenizer.from_pretrained(mended)) == behaviour(new)
    assert [name for name, _ in itertools.groupby(outcomes)] == ["old", "refused", "new"]


def finish_as_the_notice_says(folder):
    notice = (folder / "tokenizer_config.json").read_text(encoding="utf-8")
    (stage,) = folder.glob(".stage.*")
    assert stage.name in notice
    for name in notice.partition("take ")[2].partition(" out of")[0].split(", "):
        (folder / name).unlink(missing_ok=True)
    for file in stage.iterdir():
        file.replace(folder / file.name)


def test_ctrl_c_waits_for_the_last_rename(tiny_files, tmp_path, monkeypatch):
    SWETokenizer(*tiny_files["v1"]).save_pretrained(tmp_path)
    new, rename = SWETokenizer(*tiny_files["v2"]), os.replace
    monkeypatch.setattr(os, "replace", lambda *names: (rename(*names), signal.raise_signal(signal.SIGINT)))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            new.save_pretrained(tmp_path)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert behaviour(SWETokenizer.from_pretrained(tmp_path)) == behaviour(new)


@pytest.fixture
def folder_with_stage(tiny_files, tmp_path):
    """A tokenizer beside the stage of a killed save of release 0.2.0, whose plan is to remove the model's weights."""
    folder = tmp_path / "model"
    tokenizer = SWETokenizer(*tiny_files["v2"])
    tokenizer.save_pretrained(folder)
    (folder / "model.safetensors").write_text("weights")
    SWETokenizer(*tiny_files["v1"], style="bert").save_pretrained(folder / ".stage.0.tmp")
    (folder / ".stage.0.tmp/.plan.json").write_text(json.dumps({"model.safetensors": None}))
    return folder, tokenizer


@contextlib.contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & 0o555)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.mark.parametrize("access", [lambda folder: contextlib.nullcontext(), read_only], ids=["writable", "read-only"])
@pytest.mark.parametrize("loader", LOADERS)
def test_no_way_of_loading_changes_a_folder(folder_with_stage, loader, access):
    folder, saved = folder_with_stage
    before = snapshot(folder)
    with access(folder):
        loaded = LOADERS[loader](folder)
    assert snapshot(folder) == before
    assert getattr(loaded, "encoder", loaded).encode(TEXT) == saved.encode(TEXT)


def test_saving_does_not_apply_an_old_stage(folder_with_stage):
    folder, saved = folder_with_stage
    saved.add_tokens("新語")
    saved.save_pretrained(folder)
    assert (folder / "model.safetensors").read_text() == "weights"
    assert behaviour(SWETokenizer.from_pretrained(folder)) == behaviour(saved)


def test_saving_the_same_tokenizer_again_touches_no_file(tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files["v2"])
    tokenizer.save_pretrained(tmp_path)
    before = {path: path.stat().st_ino for path in tmp_path.iterdir()}
    tokenizer.save_pretrained(tmp_path)
    assert {path: path.stat().st_ino for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_save_does_not_follow_a_link_out_of_its_folder(tiny_files, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/mine.jinja").write_text("mine")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/additional_chat_templates").symlink_to(tmp_path / "outside")
    with pytest.raises(ValueError, match="remove the link"):
        SWETokenizer(*tiny_files["v2"], chat_template="its own").save_pretrained(tmp_path / "folder")
    assert (tmp_path / "outside/mine.jinja").read_text() == "mine"
