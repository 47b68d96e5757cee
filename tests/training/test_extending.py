"""train_vocabulary(extend=...) and `train --extend`, for both families."""

import re

import pytest
from click.testing import CliRunner

from support import TINY_EMOJI, make_encoder, require_module, tiny_rows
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
    assert extended.vocabulary.rows[: len(base)] == base.vocabulary.rows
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
    assert {piece for piece in new_pieces if piece not in "\n".join(FIELD)} <= {rules.EXTENDED_ROW}


def test_an_extended_vocabulary_can_be_extended_again(extended):
    again = extend(extended, 5, ["electrocardiogram"] * 3)  # an extension needs no Japanese
    assert again.vocabulary.rows[: len(extended)] == extended.vocabulary.rows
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
    assert extended.vocabulary.rows[len(base) :] == (rules.EXTENDED_ROW, "応答", "答")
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


def test_the_command_does_not_give_away_the_id_of_an_added_token(tmp_path, tiny_files):
    require_module("transformers")
    from swe_tokenizer import SWETokenizer

    tokenizer = SWETokenizer(*tiny_files["bundled"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|im_start|>"]})
    tokenizer.save_pretrained(tmp_path / "saved")
    size = f"--size={len(tokenizer) + 9}"
    assert f"id {len(tokenizer) - 1} of '<|im_start|>'" in run(tmp_path, f"--extend={tmp_path}/saved", size).stderr
    assert run(tmp_path, f"--extend={tmp_path}/saved/vocab.txt", size).exit_code == 0
