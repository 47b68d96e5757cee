"""Pushing with the real huggingface_hub client. Nothing here can reach the real Hub."""

import json
import multiprocessing
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import hub_user
import pytest
from loopback_hub import TOKEN, Hub, Repo

from support import tiny_rows
from swe_tokenizer import SWETokenizer

FILES = {"README.md", "emoji.json", "tokenizer.json", "tokenizer_config.json", "tokenization_swe.py", "vocab.txt"}
TEXT = "慶應のｶﾞｲﾄﾞ😁 é\nすもも"


@pytest.fixture(scope="module")
def server():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def environment(server, tmp_path_factory):
    kept = {
        name: value for name, value in os.environ.items() if not re.match("(?i)HF_|HUGGING|TRANSFORMERS|.*_proxy", name)
    }
    home = str(tmp_path_factory.mktemp("hf"))
    switches = dict.fromkeys(("HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"), "1")
    return kept | switches | {"HF_ENDPOINT": server.url, "HF_HOME": home, "HF_TOKEN": TOKEN}


@pytest.fixture(scope="module")
def user(environment):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), hub_user.start, (environment,)) as process:
        yield lambda *arguments, **options: process.submit(*arguments, **options).result(timeout=300)


@pytest.fixture
def hub(server):
    server.reset()
    return server


@pytest.fixture
def push(hub, user, tiny_files):
    return lambda *arguments, **environment: user(
        hub_user.command, "--vocab", tiny_files["bundled"][0], *arguments, **environment
    )


@pytest.fixture
def python(hub, user, tiny_files):
    """Run code in which `tok` is a tiny tokenizer."""
    start = f"FILE = {str(tiny_files['bundled'][0])!r}\ntok = SWETokenizer(FILE)\n"
    return lambda code, **environment: user(hub_user.python, start + code, **environment)


def one_error(result):
    status, out, err = result
    assert (status, out) == (1, "")
    assert re.fullmatch("Error: [^\n]+\n", err), err
    assert TOKEN not in err
    return err


def config_of(repo):
    return json.loads(repo.files["tokenizer_config.json"])


def test_every_route_loads_by_name_in_a_process_without_the_package(hub, user, push, python, environment, tiny_files):
    hub.repos["me/qwen"] = Repo({"main": {"config.json": b'{"model_type": "qwen2"}'}})
    assert user(hub_user.command, "me/default")[0] == push("me/qwen")[0] == 0
    assert not python("SWETokenizerFast(FILE, style='bert').push_to_hub('fast', private=True)")
    assert not python("tok.add_tokens(['すもものガイド']); tok.push_to_hub('me/native')")
    assert [len(repo.commits) for repo in hub.repos.values()] == [1] * 4
    assert [name for name, repo in hub.repos.items() if repo.private] == ["me/fast"]

    vocab_file = tiny_files["bundled"][0]
    tokenizers = {
        "me/default": SWETokenizer.from_bundled(),
        "me/qwen": SWETokenizer(vocab_file),
        "me/fast": SWETokenizer(vocab_file, style="bert"),
        "me/native": SWETokenizer(vocab_file),
    }
    tokenizers["me/native"].add_tokens(["すもものガイド"])
    script = "import sys\nsys.modules['swe_tokenizer'] = sys.modules['torch'] = None\n"
    expected = ""
    for name, tokenizer in tokenizers.items():
        code, output = re.findall(
            "```(?:python|text)\n(.*?)```", hub.repos[name].files["README.md"].decode(), re.DOTALL
        )
        script += f"{code}print(sorted(tokenizer({TEXT!r}, 'すもものガイド').items()))\n"
        expected += f"{output}{sorted(tokenizer(TEXT, 'すもものガイド').items())}\n"
    for interpreter in os.environ.get("SWE_TEST_BARE_PYTHONS", sys.executable).split(os.pathsep):
        loaded = subprocess.run(
            [interpreter, "-X", "utf8", "-"], input=script, env=environment, capture_output=True, encoding="utf-8"
        )
        assert loaded.stdout == expected, loaded.stderr


def test_the_command_lists_what_it_pushed_and_a_dry_run_lists_the_same(hub, push):
    status, planned, note = push("me/a", "--dry-run", HF_TOKEN=None)
    assert (status, hub.requests) == (0, [])
    assert "Nothing was sent" in note
    planned, card = planned.split("\nREADME.md:\n\n")
    status, out, _ = push("me/a")
    repo = hub.repos["me/a"]
    assert (status, out) == (0, f"{planned}{hub.url}/me/a/commit/{repo.sha('main')}\n")
    sizes = {name: int(size.replace(",", "")) for size, name in map(str.split, planned.splitlines())}
    assert sizes == {name: len(repo.files[name]) for name in FILES}
    assert card.splitlines() == repo.files["README.md"].decode().splitlines()
    assert not repo.private


def test_a_saved_folder_keeps_its_settings_and_sends_nothing_else(hub, push, tiny_files, tmp_path):
    tokenizer = SWETokenizer(*tiny_files["v2"], style="bert", do_clean_text=True, compat="gpt_neox_japanese")
    tokenizer.chat_template = "{{ messages }}"
    tokenizer.save_pretrained(tmp_path)
    for name in ("model.safetensors", "README.md", ".env"):
        (tmp_path / name).write_text("not for the Hub")
    assert push("me/a", "--vocab", tmp_path, "--private")[0] == 0
    repo = hub.repos["me/a"]
    assert repo.private
    assert repo.files.keys() == FILES | {".gitattributes", "chat_template.jinja"}
    assert [config_of(repo)[key] for key in ("style", "do_clean_text", "compat")] == ["bert", True, "gpt_neox_japanese"]
    for content in map(bytes.decode, repo.files.values()):
        assert "not for the Hub" not in content and str(tmp_path) not in content


def test_a_readme_and_a_model_are_kept_and_stale_tokenizer_files_go(hub, push, python):
    kept = {"README.md": "私のカード".encode(), "model.safetensors": b"w", "config.json": b'{"vocab_size": 512}'}
    stale = dict.fromkeys(["added_tokens.json", "special_tokens_map.json"], b"{}")
    repo = hub.repos["me/a"] = Repo({"main": kept | stale})
    status, _, err = push("me/a")
    assert (status, len(repo.commits)) == (0, 1)
    assert repo.files.keys() == FILES | kept.keys()
    assert repo.files.items() >= kept.items()
    assert "Kept the repository's README.md" in err and "Removed added_tokens.json" in err
    assert "add the tags there" in python("tok.push_to_hub('me/a', tags=['x'])")


@pytest.mark.parametrize("cls", ["SWETokenizer", "SWETokenizerFast"])
def test_a_repository_that_is_not_portable_loads_as_the_class_that_pushed(hub, python, cls):
    code = f"{cls}(FILE).push_to_hub('me/{cls}', portable=False)\nfrom transformers import AutoTokenizer\n"
    assert python(f"{code}print(type(AutoTokenizer.from_pretrained('me/{cls}')).__name__)") == f"{cls}\n"
    assert b"import swe_tokenizer.hf" in hub.repos[f"me/{cls}"].files["README.md"]


def test_token_strings_and_a_lossless_vocabulary_are_pushed(hub, push, python, tiny_files):
    assert push("me/text", "--token-strings", "text")[0] == 0
    assert push("me/lossless", "--vocab", tiny_files["lossless"][0])[0] == 0
    assert hub.repos["me/lossless"].files.keys() == FILES - {"emoji.json"} | {".gitattributes"}
    code = "for name in ('me/text', 'me/lossless'):\n    print(SWETokenizer.from_pretrained(name).tokenize(' '))"
    assert python(code) == "[' ']\n['▁']\n"


def test_save_pretrained_can_push(hub, python, tmp_path):
    assert not python(f"tok.save_pretrained({str(tmp_path / 'a')!r}, push_to_hub=True, max_shard_size='1GB')")
    assert config_of(hub.repos["me/a"])["tokenizer_class"] == "PreTrainedTokenizerFast"
    assert python("print(SWETokenizer.from_pretrained('me/a').encode('今日') == tok.encode('今日'))") == "True\n"


def test_branches_pull_requests_and_messages(hub, python):
    assert not python("tok.push_to_hub('me/a', revision='dev', commit_message='題', commit_description='本文')")
    assert python("print(tok.push_to_hub('me/a', create_pr=True).pr_url)") == f"{hub.url}/me/a/discussions/1\n"
    repo = hub.repos["me/a"]
    assert repo.files.keys() == {".gitattributes"}
    assert repo.branches["dev"].keys() == repo.branches["refs/pr/1"].keys() == FILES | {".gitattributes"}
    assert repo.commits[0] == {"summary": "題", "description": "本文"}
    assert "check the names" in python("tok.push_to_hub('me/a', revision='refs/pr/9')")


def test_a_tokenizer_from_a_models_folder_is_ready_for_that_model(hub, push, tiny_files, tmp_path):
    SWETokenizer(*tiny_files["bundled"]).save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    assert push("me/a", "--vocab", tmp_path)[0] == 0
    assert "auto_map" in config_of(hub.repos["me/a"])
    assert "config.json" not in hub.repos["me/a"].files


@pytest.mark.parametrize("token", [None, "", "hf_two\twords", "hf_トークン"])
def test_no_usable_token(hub, push, token):
    message = one_error(push("me/a", HF_TOKEN=token))
    assert "hf auth login" in message and "hf_" not in message
    assert not hub.requests


def test_a_refused_token_is_not_printed(hub, push, python):
    message = one_error(push("me/a", HF_TOKEN="hf_wrong"))
    assert "did not accept the token" in message and "hf_wrong" not in message
    traceback = python("tok.push_to_hub('me/a', token='hf_wrong')")
    assert "PermissionError" in traceback and "hf_wrong" not in traceback
    assert "does not let this token write to other/a" in one_error(push("other/a"))
    assert not hub.repos


@pytest.mark.parametrize("argument", ["token", "use_auth_token"])
def test_the_token_that_loaded_a_tokenizer_is_not_pushed_with_it(hub, push, python, argument):
    push("me/a")
    assert "Traceback" not in python(f"SWETokenizer.from_pretrained('me/a', {argument}={TOKEN!r}).push_to_hub('me/b')")
    assert not [name for name, content in hub.repos["me/b"].files.items() if TOKEN.encode() in content]


@pytest.mark.parametrize(
    ("part", "fault", "remedy"),
    [
        ("/create", "drop", "Nothing was pushed; check the connection"),
        ("/create", 429, "wait a little"),
        ("/commit/", "drop", "all of the push or none of it; check the connection"),
        ("/commit/", 403, "write token"),
        ("/commit/", 413, "mend what the Hub names"),
        ("/commit/", 500, "push again"),
    ],
)
def test_a_refused_or_dropped_upload_changes_nothing_and_can_be_repeated(hub, push, part, fault, remedy):
    hub.faults[part] = fault
    assert remedy in one_error(push("me/a"))
    assert not any(repo.commits for repo in hub.repos.values())
    hub.faults.clear()
    assert push("me/a")[0] == 0
    assert hub.repos["me/a"].files.keys() > FILES


@pytest.mark.parametrize("name", ["", "a/b/c", "a b", "me/", "me/語彙", "me/a.git", "a--b", "me/a\n", "x" * 97, TOKEN])
@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_a_bad_name(hub, push, name, options):
    assert "such as user/my-tokenizer" in one_error(push(name, *options))
    assert not hub.requests


def test_private_never_publishes_to_a_public_repository(hub, push):
    hub.repos["me/a"] = Repo()
    assert "exists and is public" in one_error(push("me/a", "--private"))
    assert not hub.repos["me/a"].commits


@pytest.mark.parametrize("rows", [len(tiny_rows("bundled")) - 1, 50257])
def test_a_model_that_does_not_fit_keeps_its_tokenizer(hub, push, rows):
    hub.repos["me/a"] = Repo({"main": {"config.json": json.dumps({"vocab_size": rows}).encode()}})
    message = one_error(push("me/a"))
    assert f"{rows:,} embeddings" in message and "transfer_embeddings" in message
    assert not hub.repos["me/a"].commits


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"eos_token_id": 15}, "is the text ' '"),
        ({"eos_token_id": [2, 15]}, "eos_token_id 15, which is the text ' '"),
        ({"swe_checksum": "0"}, "another vocabulary"),
        ({"text_config": {"vocab_size": 262208}}, "262,208 embeddings"),
        ({"text_config": {"model_type": "gemma3_text"}}, "262,208 embeddings"),
        ({"vocab_size": 5600, "thinker_config": {"text_config": {"vocab_size": 151936}}}, "151,936 embeddings"),
        ({"decoder": {"vocab_size": 5600, "eos_token_id": 15}}, "is the text ' '"),
    ],
)
def test_a_model_of_another_vocabulary_keeps_its_tokenizer(hub, push, config, cause):
    hub.repos["me/a"] = Repo({"main": {"config.json": json.dumps(config).encode()}})
    assert cause in one_error(push("me/a", "--vocab", "sce"))
    assert not hub.repos["me/a"].commits


@pytest.mark.parametrize(
    "config",
    [
        {"text_config": {"vocab_size": 5632}, "vision_config": {"vocab_size": 8192}, "eos_token_id": [2, 4]},
        {"encoder": {"vocab_size": 5600}, "decoder": {"vocab_size": 50257, "eos_token_id": 15}},
        {"vocab_size": 5600, "eos_token_id": 50256},
    ],
)
def test_a_model_that_fits_takes_the_tokenizer(hub, push, config):
    hub.repos["me/a"] = Repo({"main": {"config.json": json.dumps(config).encode()}})
    assert push("me/a", "--vocab", "sce")[0] == 0
    assert hub.repos["me/a"].files.keys() == FILES | {"config.json"}


def publish(hub, tokenizer, folder, **config):
    """Put a model on the Hub, with the files of `tokenizer`."""
    tokenizer.save_pretrained(folder, portable=True)
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    files |= {"config.json": json.dumps({"vocab_size": len(tokenizer), **config}).encode(), "model.safetensors": b"w"}
    return hub.repos.setdefault("me/a", Repo({"main": files}))


def test_a_vocabulary_of_the_same_size_does_not_replace_a_models_own(hub, user, python, tmp_path):
    repo = publish(hub, SWETokenizer.from_bundled("swe-lossless-32k"), tmp_path)
    message = one_error(user(hub_user.command, "me/a"))
    assert "another vocabulary" in message and "--force" in message
    assert "another vocabulary" in python("SWETokenizer.from_bundled('swe-32k').push_to_hub('me/a')")
    assert not repo.commits
    assert user(hub_user.command, "me/a", "--force")[0] == 0
    assert b"<|swe:1|>" in repo.files["vocab.txt"]


@pytest.mark.parametrize("model", ["config.json", "adapter_model.safetensors"])
@pytest.mark.parametrize("name", ["tokenizer.model", "tokenizer.json", "vocab.txt"])
def test_a_model_keeps_a_tokenizer_of_another_kind(hub, push, python, model, name):
    repo = hub.repos["me/a"] = Repo({"main": {model: b'{"vocab_size": 512}', name: b"\n\xff"}})
    assert "another vocabulary" in one_error(push("me/a"))
    assert not repo.commits
    assert "Traceback" not in python("tok.push_to_hub('me/a', force=True)")
    assert len(repo.commits) == 1


def test_the_vocabulary_that_the_model_names_replaces_any_tokenizer(hub, push, tiny_files):
    config = json.dumps({"swe_checksum": SWETokenizer(*tiny_files["bundled"]).swe_encoder.checksum}).encode()
    repo = hub.repos["me/a"] = Repo({"main": {"config.json": config, "tokenizer.model": b"\n"}})
    assert push("me/a")[0] == 0
    assert repo.files.keys() == FILES | {"config.json"}


@pytest.mark.parametrize(
    ("old", "new", "rows", "status"),
    [
        ("bundled", "bundled", 512, 0),
        ("bundled", "extended", 512, 0),
        ("bundled", "extended", len(tiny_rows("bundled")), 1),
        ("extended", "bundled", 512, 1),
    ],
)
def test_a_model_takes_its_vocabulary_or_an_extension_that_fits(
    hub, push, tiny_files, tmp_path, old, new, rows, status
):
    repo = publish(hub, SWETokenizer(*tiny_files[old]), tmp_path, vocab_size=rows)
    assert push("me/a", "--vocab", tiny_files[new][0])[0] == status
    assert len(repo.commits) == 1 - status


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"style": "bert"}, "style='bert'"),
        ({"do_lower_case": True}, "do_lower_case=True"),
        ({"add_bos_token": True}, "add_bos_token=True"),
        ({"additional_special_tokens": ["<turn>"]}, "the token '<turn>'"),
    ],
)
def test_a_model_keeps_the_settings_and_added_tokens_behind_its_ids(hub, push, tiny_files, tmp_path, options, cause):
    tokenizer = SWETokenizer(*tiny_files["bundled"], **options)
    publish(hub, tokenizer, tmp_path, swe_checksum=tokenizer.swe_encoder.checksum)
    assert cause in one_error(push("me/a"))
    assert push("me/a", "--vocab", tmp_path)[0] == 0


@pytest.mark.parametrize("vocabulary", ["bundled", "v2"])
def test_chat_templates_stay_with_their_vocabulary_and_are_else_set_aside(hub, push, tiny_files, tmp_path, vocabulary):
    templates = {"chat_template.jinja": b"mine", "additional_chat_templates/tools.jinja": b"mine too"}
    repo = publish(hub, SWETokenizer(*tiny_files[vocabulary]), tmp_path)
    repo.files.update(templates)
    assert push("me/a", "--force")[0] == 0
    kept = {name: content for name, content in repo.files.items() if content in templates.values()}
    if vocabulary == "bundled":
        assert kept == templates
    else:
        assert sorted(kept.values()) == sorted(templates.values())
        assert all(name.endswith(".bak") for name in kept)


def test_a_template_among_the_repositorys_settings_stays(hub, python):
    assert not python("tok.chat_template = 'A'; tok.push_to_hub('me/a', save_jinja_files=False)")
    assert not python("tok.push_to_hub('me/a')")
    assert python("print(SWETokenizer.from_pretrained('me/a').chat_template)") == "A\n"


def test_another_kind_of_tokenizer_is_removed_and_the_user_told(hub, python):
    foreign = ["merges.txt", "tekken.json", "tokenizer.model", "vocab.json"]
    repo = hub.repos["me/a"] = Repo({"main": dict.fromkeys([*foreign, "original/tokenizer.model"], b"{}")})
    assert f"Removed {', '.join(foreign)}, which" in python("tok.push_to_hub('me/a')")
    assert repo.files.keys() == FILES | {"original/tokenizer.model"}


def test_a_full_disk_is_not_called_a_connection_fault(hub, python):
    hub.repos["me/a"] = Repo({"main": {"config.json": b"{}"}})
    code = "from unittest import mock\nfull = OSError(28, 'No space left on device')\n"
    code += "with mock.patch('huggingface_hub.HfApi.hf_hub_download', side_effect=full):\n    tok.push_to_hub('me/a')"
    assert python(code).endswith("OSError: [Errno 28] No space left on device\n")


def test_rejected_metadata_is_not_called_a_connection_fault(hub, python):
    message = python("tok.push_to_hub('me/a', tags=['refused tag'])")
    assert "rejects the metadata of README.md" in message and '"refused tag" is not allowed' in message
    assert "connection" not in message
    assert "correct that argument" in python("tok.push_to_hub('me/a', commit_message=7)")
    assert not hub.repos["me/a"].commits


def test_the_older_name_of_the_token_argument(hub, python, tmp_path):
    code = f"tok.push_to_hub('me/a', use_auth_token={TOKEN!r})\n"
    code += f"tok.save_pretrained({str(tmp_path / 'b')!r}, push_to_hub=True, use_auth_token={TOKEN!r})"
    assert not python(code, HF_TOKEN="hf_wrong")
    assert [len(repo.commits) for repo in hub.repos.values()] == [1, 1]


def test_a_template_can_be_pushed_among_the_settings(hub, python):
    assert not python("tok.chat_template = 'A'; tok.push_to_hub('me/a', save_jinja_files=False)")
    assert (hub.repos["me/a"].files.keys() - {".gitattributes"}, config_of(hub.repos["me/a"])["chat_template"]) == (
        FILES,
        "A",
    )


def test_a_repository_that_the_stock_class_saved_loads_as_ours(hub, push, python):
    push("me/a")
    for name in ("vocab.txt", "emoji.json"):
        del hub.repos["me/a"].files[name]
    assert python("print(SWETokenizer.from_pretrained('me/a').encode('慶應') == tok.encode('慶應'))") == "True\n"


def test_a_tokenizer_with_no_portable_form_creates_no_repository(hub, python):
    code = "from unittest import mock\nfrom swe_tokenizer.export import document\n"
    code += "with mock.patch.object(document, 'exported_json', side_effect=document.ExportError('why')):\n"
    assert "why. push_to_hub(..., portable=False)" in python(code + "    tok.push_to_hub('me/a')")
    assert not hub.requests
