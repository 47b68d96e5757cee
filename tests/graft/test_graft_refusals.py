"""Hosts and vocabularies that cannot be grafted, and the graft's check of its own result."""

import json

import pytest
from graft_hosts import grafted, ids_of, small_byte_fallback, small_byte_level, tiny_lossless
from tokenizers import Tokenizer, decoders, models, normalizers
from transformers import AutoTokenizer, ByT5Tokenizer, PreTrainedTokenizerFast

from support import make_encoder, tiny_rows
from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.graft import construction
from swe_tokenizer.hf import graft_tokenizer, save_graft


def refusal(host, vocab=None, error=ValueError):
    with pytest.raises(error) as raised:
        graft_tokenizer(host, vocab or tiny_lossless())
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (models.WordPiece({"[UNK]": 0, "a": 1}), "a WordPiece tokenizer"),
        (models.Unigram([("<unk>", 0.0), ("a", -1.0)], 0), "a Unigram tokenizer"),
        (models.BPE({"a": 0, "aa": 1}, [("a", "a")]), "neither byte-level nor has byte fallback"),
        (models.BPE({"a": 0, "aa": 1}, [("a", "a")], end_of_word_suffix="</w>"), "marks the edges of words"),
    ],
)
def test_other_kinds_of_host(model, reason):
    message = refusal(PreTrainedTokenizerFast(tokenizer_object=Tokenizer(model)))
    assert reason in message and "transfer_embeddings" in message


@pytest.mark.parametrize("cls", [SWETokenizer, SWETokenizerFast])
def test_one_of_our_tokenizers_as_the_host(cls, tiny_files):
    assert "train --extend" in refusal(cls(*tiny_files["lossless"]))


def test_a_host_that_is_written_in_python():
    assert "does not run on the tokenizers library" in refusal(ByT5Tokenizer())


def test_a_name_in_place_of_the_host():
    assert "AutoTokenizer.from_pretrained" in refusal("distilbert/distilgpt2", error=TypeError)


@pytest.mark.parametrize("rule_set", ["v2", "bundled"])
def test_a_vocabulary_that_is_not_lossless(rule_set, tiny_files):
    assert "graft a lossless one" in refusal(small_byte_level(), tiny_files[rule_set][0])


@pytest.mark.parametrize("name", ["byte-level", "byte fallback", "SmolLM2"])
def test_a_second_graft_of_the_same_pieces(name):
    vocab = "swe-lossless-32k" if name == "SmolLM2" else None
    assert "already has every Japanese piece" in refusal(grafted(name).tokenizer, vocab)


@pytest.mark.parametrize("name", ["byte-level", "byte fallback"])
def test_a_second_graft_of_other_pieces_keeps_the_first(name):
    first = grafted(name).tokenizer
    rows = [row for row in tiny_rows("lossless") if row not in ("すもも", "ガイド")]
    second = graft_tokenizer(first, make_encoder([*rows, "心", "心筋", "心筋梗", "心筋梗塞"]))
    assert first.get_vocab().items() < second.get_vocab().items()
    assert second.decode(ids_of(second, "\n心筋梗塞")[-1:]) == "心筋梗塞"
    assert ids_of(second, "今日はすももとガイド") == ids_of(first, "今日はすももとガイド")


@pytest.mark.parametrize("name", ["byte-level", "byte fallback"])
def test_a_new_piece_does_not_put_an_earlier_one_out_of_reach(name):
    """イド would form first, and only the earlier vocabulary has ガイド."""
    first = grafted(name).tokenizer
    rows = [row for row in tiny_rows("lossless") if row not in ("ガイ", "ガイド", "イ")]
    second = graft_tokenizer(first, make_encoder([*rows, "イ", "イド"]))
    assert [second.decode(ids_of(second, "\n" + word)[-1:]) for word in ("ガイド", "イド")] == ["ガイド", "イド"]


def test_a_vocabulary_of_the_wrong_type():
    assert "swe_encoder" in refusal(small_byte_level(), SWETokenizer.from_bundled("swe-lossless-16k"), TypeError)


def test_a_vocabulary_file_or_folder(tiny_files, tmp_path):
    SWETokenizer(*tiny_files["lossless"]).save_pretrained(tmp_path)
    host, wanted, *_ = grafted("byte-level")
    for vocab in (tiny_files["lossless"][0], tmp_path):
        assert graft_tokenizer(host, vocab).get_vocab() == wanted.get_vocab()


def test_the_host_is_left_as_it_was(tmp_path):
    for host in (small_byte_level(), small_byte_fallback(tmp_path)):
        files = {file: file.read_bytes() for file in tmp_path.iterdir()}
        before = host.backend_tokenizer.to_str(), dict(host.init_kwargs)
        graft_tokenizer(host, tiny_lossless()).add_tokens(["more"])
        assert (host.backend_tokenizer.to_str(), host.init_kwargs) == before
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == files


def test_a_hosts_padding_truncation_and_dropout_are_kept_and_do_not_upset_the_check():
    host = small_byte_level()
    host.backend_tokenizer.enable_truncation(2)
    host.backend_tokenizer.enable_padding(length=9)
    host.backend_tokenizer.model.dropout = 0.5
    backend = graft_tokenizer(host, tiny_lossless()).backend_tokenizer
    assert (backend.truncation["max_length"], backend.padding["length"], backend.model.dropout) == (2, 9, 0.5)
    assert backend.get_vocab() == grafted("byte-level").tokenizer.get_vocab()


def test_pieces_that_could_never_be_given_are_left_out():
    host = small_byte_level()
    host.add_tokens(["タイ"])
    host.backend_tokenizer.normalizer = normalizers.Replace("髙", "高")
    tokenizer = graft_tokenizer(host, tiny_lossless())
    new = {tokenizer.decode([id_]) for id_ in range(len(host), len(tokenizer))}
    assert "プロト" in new
    assert new.isdisjoint({"プロトタイプ", "髙", "ですね！"})
    assert ids_of(tokenizer, "タイ") == ids_of(host, "タイ")


@pytest.mark.parametrize(
    ("wrong_merge", "fault"),
    [(("x", "y"), "change the ids of text with no Japanese"), (("å", "·"), "llama.cpp's converter")],
)
def test_the_check_catches_a_merge_that_breaks_a_promise(wrong_merge, fault, monkeypatch):
    right = construction.byte_level_merges
    monkeypatch.setattr(
        construction, "byte_level_merges", lambda *args, **kwargs: [wrong_merge, *right(*args, **kwargs)]
    )
    assert fault in refusal(small_byte_level())


def test_the_check_catches_a_decoder_that_would_garble_the_pieces(tmp_path):
    host = small_byte_fallback(tmp_path)
    host.backend_tokenizer.decoder = decoders.Sequence([decoders.Replace("今日", "?"), decoders.ByteFallback()])
    assert "decode Japanese differently" in refusal(host)


@pytest.mark.parametrize(("keep", "message"), [(slice(40), "cannot be read"), (None, "different ids")])
def test_a_tokenizer_model_that_is_damaged_or_another_tokenizers(keep, message, tmp_path):
    host = small_byte_fallback(tmp_path)
    file = tmp_path / "tokenizer.model"
    content = file.read_bytes()
    file.write_bytes(content[keep] if keep else content.replace("中".encode(), "文".encode()))
    assert message in refusal(host)


def test_a_host_whose_own_two_files_cut_differently_is_grafted_all_the_same(tmp_path):
    small_byte_fallback(tmp_path, ["す", "も", "もも"])
    file = tmp_path / "tokenizer.json"
    content = json.loads(file.read_bytes())
    content["model"]["merges"].remove(["も", "も"])
    file.write_text(json.dumps(content))
    tokenizer = graft_tokenizer(AutoTokenizer.from_pretrained(tmp_path), tiny_lossless())
    assert tokenizer.tokenize("\nリンゴ")[-1] == "リンゴ"


@pytest.mark.parametrize("needs_the_setting", [False, True])
def test_under_ignore_merges_a_typed_special_token_stays_text(needs_the_setting):
    content = json.loads(small_byte_level().backend_tokenizer.to_str())
    content["model"]["ignore_merges"], content["added_tokens"] = True, []
    if needs_the_setting:
        content["model"]["vocab"]["word"] = len(content["model"]["vocab"])
    host = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(json.dumps(content)), eos_token="STOP")
    if needs_the_setting:
        assert "special token's id for typed text" in refusal(host)
    else:
        tokenizer = graft_tokenizer(host, tiny_lossless())
        assert tokenizer.encode("STOP") == [host.eos_token_id]
        assert tokenizer.encode("STOP", split_special_tokens=True) == host.encode("STOP", split_special_tokens=True)


def test_saving_the_host_by_mistake(tmp_path):
    with pytest.raises(ValueError, match="nothing was grafted"):
        save_graft(small_byte_level(), tmp_path)


@pytest.mark.parametrize("record", [{"version": 2}, {"version": 1}, "yes"])
def test_a_record_of_a_graft_that_cannot_be_read(record):
    host = small_byte_level()
    host.init_kwargs["swe_graft"] = record
    assert "damaged or from a later release" in refusal(host)
