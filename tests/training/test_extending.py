"""train_vocabulary(extend=...) and `train --extend`, for both families."""

import json
import re

import pytest
from click.testing import CliRunner

from support import TINY_EMOJI, make_encoder, require_module, tiny_rows, write_tiny_files
from swe_tokenizer import SWEEncoder, rules
from swe_tokenizer.cli import group
from swe_tokenizer.saved import load_encoder
from swe_tokenizer.training import train_vocabulary

TERMS = ["心筋梗塞", "アセトアミノフェン", "膵頭十二指腸切除"]
FIELD = [f"{term}の{other}を{term}と" for term in TERMS for other in ("診断", "検査", "説明")]
GENERAL = "今日は天気です。すもも、慶應のｶﾞｲﾄﾞ😁 <|endoftext|>\n"


def extend(base, rows, corpus=FIELD, **options):
    return train_vocabulary(corpus, len(base) + rows, extend=base, progress=False, **options)


@pytest.fixture(scope="module", params=["swe-8k", "swe-lossless-16k"])
def base(request):
    return SWEEncoder.bundled(request.param)


@pytest.fixture(scope="module")
def extended(base):
    return extend(base, 40)


def test_every_id_is_kept_and_other_text_encodes_as_before(base, extended):
    assert len(extended) == len(base) + 40
    assert extended.vocabulary.entries[: len(base)] == base.vocabulary.entries
    assert extended.encode(GENERAL) == base.encode(GENERAL)
    old_texts = [base.decode([id_]) for id_ in range(len(base))]
    assert extended.encode_batch(old_texts) == base.encode_batch(old_texts)


def test_the_new_pieces_are_produced(base, extended):
    assert [len(ids) for ids in extended.encode_batch(TERMS)] == [1, 1, 1]
    assert min(len(ids) for ids in base.encode_batch(TERMS)) > 1
    new_ids = range(len(base), len(extended))
    assert [extended.encode(extended.decode([id_])) for id_ in new_ids] == [[id_] for id_ in new_ids]
    assert [extended.decode(extended.encode(text)) for text in FIELD] == FIELD


def test_every_new_piece_comes_from_the_corpus(base, extended):
    new_pieces = [extended.decode([id_]) for id_ in range(len(base), len(extended))]
    assert {piece for piece in new_pieces if piece not in "\n".join(FIELD)} <= {rules.EXTENDED_ENTRY}


def test_an_extended_vocabulary_can_be_extended_again(extended):
    again = extend(extended, 5, ["electrocardiogram"] * 3)  # an extension needs no Japanese
    assert again.vocabulary.entries[: len(extended)] == extended.vocabulary.entries
    assert again.vocabulary.rules is extended.vocabulary.rules
    assert len(again.encode("electrocardiogram")) < len(extended.encode("electrocardiogram"))


@pytest.mark.parametrize("rule_set", ["bundled", "extended", "lossless"])
def test_the_sizes_that_errors_suggest_work(rule_set):
    base = make_encoder(tiny_rows(rule_set))
    for rows, phrase in [(0, "too small.*at least"), (5000, "cannot fill.*at most")]:
        with pytest.raises(ValueError, match=phrase) as error:
            extend(base, rows)
        size = int(re.search(rf"{phrase} (\d+)", str(error.value))[1])
        assert len(extend(base, size - len(base))) == size


def test_a_corpus_with_nothing_new_says_so():
    with pytest.raises(ValueError, match="no piece that the vocabulary lacks"):
        extend(make_encoder(tiny_rows("bundled")), 5, ["今日は"])


def test_new_pieces_are_folded_as_the_old_ones_and_keep_clear_of_emoji():
    emoji = TINY_EMOJI | {"emoji": TINY_EMOJI["emoji"] | {"orz": "<|emoji1|>"}}
    base = make_encoder(tiny_rows("bundled"), emoji)
    extended = extend(base, 3, ["應答 xorzy 😀"] * 9)
    assert extended.vocabulary.entries[len(base) :] == (rules.EXTENDED_ENTRY, "応答", "答")
    assert extended.emoji.text == base.emoji.text


def test_a_row_that_never_matched_is_reported():
    with pytest.warns(UserWarning, match="never chosen"):
        base = make_encoder([*tiny_rows("bundled"), "あい"])
    with pytest.warns(UserWarning, match=f"line {len(base)}: 'あい' never matched, and will"):
        assert extend(base, 2).encode("あい") == [len(base) - 1]


@pytest.mark.parametrize(
    ("base", "options", "error", "message"),
    [
        (make_encoder(tiny_rows("v2")), {}, ValueError, "cannot be extended.*swe-32k.*add_tokens"),
        (make_encoder(tiny_rows("v1")), {}, ValueError, "cannot be extended"),
        (make_encoder(tiny_rows("bundled")), {"lossless": True}, ValueError, "Leave out --lossless"),
        ("swe-32k", {}, TypeError, r"SWEEncoder.bundled\(name\)"),
    ],
    ids=["v2", "v1", "family", "name"],
)
def test_what_cannot_be_extended_says_what_would_work(base, options, error, message):
    with pytest.raises(error, match=message):
        extend(base, 10, **options)


def run(folder, *arguments):
    (folder / "field.txt").write_bytes("\n".join(FIELD).encode())
    return CliRunner().invoke(group, ["train", str(folder / "field.txt"), "-o", str(folder / "out"), "-q", *arguments])


@pytest.mark.parametrize("rule_set", ["bundled", "lossless"])
def test_the_command_extends_a_file(tmp_path, tiny_files, rule_set):
    vocab_file = tiny_files[rule_set][0]
    base = load_encoder(vocab_file)
    assert run(tmp_path, "--extend", str(vocab_file), f"--size={len(base) + 30}").exit_code == 0
    assert load_encoder(tmp_path / "out").checksum == extend(base, 30).checksum


def test_the_command_refuses_a_published_name_without_fetching_it(tmp_path, monkeypatch):
    monkeypatch.setattr("swe_tokenizer.vocabulary.catalog.published_files", None)
    assert "ja-swe32kfix cannot be extended" in run(tmp_path, "--extend=ja-swe32kfix", "--size=33000").stderr


def test_control_tokens_follow_the_old_rows(base):
    longer = extend(base, 10, control_tokens=["<|im_start|>", "[PAD]", "[TOOL]"])
    assert longer.vocabulary.entries[: len(base)] == base.vocabulary.entries
    assert longer.encode("<|im_start|>[PAD][TOOL]") == [len(base), 0, len(base) + 1]
    assert len(longer) == len(base) + 10


TEMPLATE = "{% for message in messages %}<|im_start|>{{ message.content }}<|im_end|>{% endfor %}"


@pytest.fixture
def classes():
    require_module("transformers")
    from swe_tokenizer import SWETokenizer, SWETokenizerFast

    return SWETokenizer, SWETokenizerFast


@pytest.mark.parametrize(
    ("rule_set", "fast", "portable", "options"),
    [
        ("bundled", False, False, {"style": "bert", "do_clean_text": True, "model_max_length": 77}),
        ("lossless", True, False, {"add_bos_token": True, "padding_side": "left"}),
        ("extended", False, True, {"do_lower_case": True}),
    ],
)
def test_a_saved_tokenizer_keeps_its_settings(tmp_path, classes, rule_set, fast, portable, options):
    old = classes[fast](*write_tiny_files(tmp_path / "tiny", rule_set), **options)
    old.add_special_tokens({"additional_special_tokens": ["<|im_start|>"], "eos_token": "<|im_end|>"})
    old.chat_template = TEMPLATE
    old.save_pretrained(tmp_path / "saved", portable=portable)
    result = run(tmp_path, f"--extend={tmp_path}/saved", f"--size={len(old) + 30}", "--control-token=[TOOL]")
    assert (result.exit_code, result.stderr) == (0, "")

    new = classes[fast].from_pretrained(tmp_path / "out")
    assert len(new) == new.vocab_size == len(old) + 30
    reloaded = classes[fast].from_pretrained(tmp_path / "saved")
    assert new.get_vocab().items() >= reloaded.get_vocab().items() | {("[TOOL]", len(old))}
    assert (new.bos_token, new.eos_token, new.pad_token) == (old.bos_token, old.eos_token, old.pad_token)
    # A portable folder may list every control token as special, and so the new ones too.
    assert set(new.all_special_tokens) & set(old.get_vocab()) == set(reloaded.all_special_tokens)
    assert {name: getattr(new, name) for name in options} == options
    chat = [{"role": "user", "content": "今日は100円 ABC"}]
    assert new(new.apply_chat_template(chat, tokenize=False)) == old(old.apply_chat_template(chat, tokenize=False))
    assert len(new.tokenize(FIELD[0])) < len(old.tokenize(FIELD[0]))
    assert new.backend_tokenizer.encode(FIELD[0] + "<|im_end|>").ids == new.encode(FIELD[0] + "<|im_end|>")
    settings = [json.loads((tmp_path / name / "tokenizer_config.json").read_bytes()) for name in ("saved", "out")]
    assert settings[0]["auto_map"] == settings[1]["auto_map"]


def test_force_replaces_only_an_earlier_extension(tmp_path, tiny_files, classes):
    old = classes[0](*tiny_files["lossless"])
    old.save_pretrained(tmp_path / "saved")
    arguments = [f"--extend={tmp_path}/saved", f"--size={len(old) + 9}"]
    assert run(tmp_path, *arguments).exit_code == 0
    assert "a saved tokenizer is here" in run(tmp_path, *arguments).stderr
    assert run(tmp_path, *arguments, "--force").exit_code == 0
    assert "a saved tokenizer is here" in run(tmp_path, *arguments, "--force", f"-o{tmp_path}/saved").stderr
    (tmp_path / "out" / "config.json").write_text("{}")
    assert "a saved tokenizer is here" in run(tmp_path, *arguments, "--force").stderr
    with pytest.warns(UserWarning, match="gets only the entries"):
        assert run(tmp_path, *arguments, f"-o{tmp_path}/rows.txt").exit_code == 0


@pytest.mark.parametrize(("token", "special"), [("<|turn|>", False), ("<think>", True)])
def test_the_command_does_not_give_away_the_id_of_an_added_token(tmp_path, tiny_files, classes, token, special):
    tokenizer = classes[0](*tiny_files["bundled"])
    tokenizer.add_tokens([token], special_tokens=special)
    tokenizer.save_pretrained(tmp_path / "saved")
    size = f"--size={len(tokenizer) + 9}"
    assert f"id {len(tokenizer) - 1} of {token!r}" in run(tmp_path, f"--extend={tmp_path}/saved", size).stderr
    assert run(tmp_path, f"--extend={tmp_path}/saved/vocab.txt", size).exit_code == 0
