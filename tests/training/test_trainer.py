"""train_vocabulary, and the counting and matching that it rests on."""

import random
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swe_tokenizer import SWEEncoder
from swe_tokenizer.saved import load_encoder
from swe_tokenizer.training import counting, train_vocabulary
from swe_tokenizer.training.characters import Characters
from swe_tokenizer.training.plans import FIXED_ENTRIES
from swe_tokenizer.vocabulary import catalog

TEXTS = [
    "今日は日曜日なので、東京でラーメンをたべました。",
    "慶應大學のｶﾞｲﾄﾞさんは2024年にPythonをはじめました😀",
    "すもももももももものうち<|endoftext|>人々は┌─┐を\x00見た。",
] * 5
TABLE = Characters.load()
SMALLEST = len(FIXED_ENTRIES) + len(TABLE.core)


def train(corpus=TEXTS, size=SMALLEST + 50, **options):
    return train_vocabulary(corpus, size, progress=False, **options)


def compounds(encoder):
    return {row[0] for row in encoder.vocabulary.spellings[len(FIXED_ENTRIES) :] if len(row[0]) > 1}


def suggested_size(size):
    with pytest.raises(ValueError, match=r"too small|cannot fill") as error:
        train(size=size)
    return int(re.search(r"(?:need|at most) (\d+)", str(error.value))[1])


@pytest.fixture(scope="module")
def fullest():
    return train(size=suggested_size(32000))


def test_the_sizes_that_errors_suggest_are_the_limits(fullest):
    assert suggested_size(len(fullest) + 1) == len(fullest)
    assert suggested_size(-1) == suggested_size(SMALLEST - 1) == SMALLEST
    smallest = train(size=SMALLEST)
    assert len(smallest) == SMALLEST
    assert smallest.decode(smallest.encode("應は鬱 a안")) == "應は鬱 a안"


def test_pieces_come_from_folded_text_within_scripts(fullest):
    found = compounds(fullest)
    assert {"慶応", "大学", "ガイド", "ました", "ラーメ", "人々", "20", "Pyt"} <= found
    assert not {"日曜日", "日は", "202", "4年", "end", "。\n"} & found
    assert not {"😀", "┌", "\x00"} & fullest.vocabulary.ids.keys()
    assert fullest.encode("慶應") == fullest.encode("𢙎応") == [fullest.vocabulary.ids["慶応"]]
    pieces = [row[0] for row in fullest.vocabulary.spellings[len(FIXED_ENTRIES) :]]
    assert fullest.encode_batch(pieces) == [[id_] for id_ in range(len(FIXED_ENTRIES), len(fullest))]


@pytest.mark.parametrize("extra", [1, 20, 60])
def test_exact_size_and_no_compound_without_its_characters(extra):
    encoder = train(size=SMALLEST + extra)
    assert len(encoder) == SMALLEST + extra
    assert set("".join(compounds(encoder))) <= encoder.vocabulary.ids.keys()


def test_the_most_useful_piece_is_chosen():
    # ました, まし and した are equally common, but with the first the others save nothing.
    assert compounds(train(["ました。"] * 100 + ["ねこ。"] * 20 + ["いぬ。"], SMALLEST + 2)) == {"ました", "ねこ"}


def test_standard_characters_are_kept_from_5000_rows():
    generator = random.Random(0)
    texts = ["".join(generator.choices("あいうえおかきくけこさしすせそたちつてと", k=30)) for _ in range(1000)]
    assert TABLE.standard <= train(texts, 5000).vocabulary.ids.keys()
    assert "鬱" not in train(texts, 2000).vocabulary.ids


def test_single_characters():
    encoder = train(single_characters=True)
    assert not compounds(encoder)
    assert "曜" in encoder.vocabulary.ids


def test_weights_and_sizes_set_the_shares():
    corpus = {"cats": ["ねこ。"] * 90, "dogs": ["いぬ。"] * 10}
    assert compounds(train(corpus, SMALLEST + 1)) == {"ねこ"}
    assert compounds(train(corpus, SMALLEST + 1, weights={"dogs": 2})) == {"いぬ"}
    assert compounds(train(corpus, SMALLEST + 2, weights={"cats": 0})) == {"いぬ"}


def test_word_counts_are_a_source():
    assert compounds(train({"words": {"ねこ": 3, "いぬ": 5, "さる": 0}}, SMALLEST + 1)) == {"いぬ"}


def test_word_counts_may_come_from_numpy_and_need_a_name():
    counts = {"ありがとう": 3, "カルテ": 2}
    as_numpy = {word: np.int32(count) for word, count in counts.items()}
    assert train({"words": as_numpy}, 722).checksum == train({"words": counts}, 722).checksum
    with pytest.raises(TypeError, match="needs a name"):
        train(counts)


def test_the_form_of_the_input_does_not_matter():
    expected = train().checksum
    assert train(iter(TEXTS)).checksum == expected
    assert train(["\r\n".join(TEXTS) + "\r\n"]).checksum == expected
    assert train([*TEXTS, "", " "]).checksum == expected
    assert train([unicodedata.normalize("NFD", text) for text in TEXTS]).checksum == expected
    one, two = TEXTS[:4], TEXTS[4:]
    assert train({"a": one, "b": two}).checksum == train({"b": two, "a": one}).checksum


@given(st.lists(st.text("あい", max_size=12), min_size=1, max_size=12), st.integers(1, 20))
def test_blocks_are_the_same_for_lines_and_for_documents(lines, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "BLOCK", size)
        document = "\n".join(lines) + "\n"
        blocks = list(counting.blocks("", lines))
        assert blocks == list(counting.blocks("", [document]))
        assert "".join(text for text, _ in blocks) == document


def test_a_huge_corpus_keeps_a_fair_sample_of_its_runs(monkeypatch):
    monkeypatch.setattr(counting, "MAX_RUNS", 4000)
    counts = counting.Counts()
    for block in range(100):
        counts.add({}, {f"{block}-{number}": 1 for number in range(500)} | {"common": 50}, int)
        assert len(counts.runs) <= 4000
    assert counts.runs["common"] == 5000
    assert counts.runs.total() == pytest.approx(55_000, rel=0.06)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"corpus": []}, ValueError, "the corpus is empty; give it some Japanese"),
        ({"corpus": {}}, ValueError, "the corpus is empty"),
        ({"corpus": ["", " \n\u3000"]}, ValueError, "the corpus is empty"),
        ({"corpus": {"a": TEXTS, "b": []}}, ValueError, "b is empty"),
        ({"corpus": ["Only English.", "我们说汉语"]}, ValueError, "no Japanese.*Give it Japanese text"),
        ({"corpus": "corpus.txt"}, TypeError, "read_texts"),
        ({"corpus": {"a": "あい"}}, TypeError, "put a text in a list"),
        ({"corpus": ["あ", b"x"]}, TypeError, "text 2 of the corpus must be str"),
        ({"corpus": ["あ\ud800"]}, ValueError, "text 1 of the corpus holds the lone surrogate"),
        ({"corpus": {"a": {"ねこ": 0.5}}}, ValueError, "count of 'ねこ' must be a whole number"),
        ({"size": 8000.0}, TypeError, "whole number of entries"),
        ({"corpus": {"a": TEXTS}, "weights": {"b": 1}}, ValueError, "the sources are 'a'"),
        ({"corpus": {"a": TEXTS}, "weights": {"a": -1}}, ValueError, "from 0 up"),
        ({"corpus": {"a": TEXTS}, "weights": {"a": float("nan")}}, ValueError, "finite"),
        ({"corpus": {"a": TEXTS}, "weights": {"a": 0}}, ValueError, "positive weight"),
    ],
)
def test_bad_input(arguments, error, message, tmp_path):
    with pytest.raises(error, match=message):
        train(**arguments, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def unread():
    raise AssertionError("the corpus was read")
    yield


@pytest.mark.parametrize("name", ["new/folder", "mine.txt"])
def test_output_loads_and_is_replaced_only_by_force(tmp_path, name):
    output = tmp_path / name
    first = train(output=output)
    with pytest.raises(FileExistsError, match="--force"):
        train(unread(), output=output)
    assert load_encoder(output).checksum == first.checksum
    train(size=SMALLEST, output=output, force=True)
    assert len(load_encoder(output)) == SMALLEST


def test_vocabularies_share_an_emoji_file_but_never_replace_another(tmp_path):
    emoji_file, ours = tmp_path / "emoji.json", catalog.bundled_files("sce")[1].read_bytes()
    emoji_file.write_bytes(ours)
    train(output=tmp_path / "a.txt")
    assert emoji_file.read_bytes() == ours
    emoji_file.write_bytes(b'{"emoji": {}, "emoji_inv": {}}')
    with pytest.raises(FileExistsError, match=r"emoji\.json exists; .* --force"):
        train(unread(), output=tmp_path / "b.txt")
    train(output=tmp_path / "b.txt", force=True)
    assert load_encoder(tmp_path / "b.txt").emoji.tags == SWEEncoder.bundled("sce").emoji.tags


def test_not_even_force_replaces_other_data_named_like_the_emoji_file(tmp_path):
    (tmp_path / "emoji.json").write_bytes(mine := b'[{"text": "my only copy"}]')
    with pytest.raises(FileExistsError, match=r"emoji\.json exists and is not an emoji table"):
        train(unread(), output=tmp_path, force=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"emoji.json": mine}


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_a_vocabulary_is_never_put_beside_a_saved_tokenizer(tmp_path, name):
    (tmp_path / name).write_bytes(b"{}")
    with pytest.raises(FileExistsError, match="a saved tokenizer is here"):
        train(unread(), output=tmp_path, force=True)


def test_an_output_that_appears_during_training_is_kept(tmp_path):
    def texts():
        (tmp_path / "vocab.txt").write_bytes(b"mine")
        yield from TEXTS

    with pytest.raises(FileExistsError):
        train(texts(), output=tmp_path)
    assert (tmp_path / "vocab.txt").read_bytes() == b"mine"


def test_unusable_outputs_are_refused_before_training(tmp_path):
    (tmp_path / "tokenizer_config.json").write_bytes(b"{}")
    with pytest.raises(FileExistsError, match="a saved tokenizer is here"):
        train(unread(), output=tmp_path, force=True)
    with pytest.raises(NotADirectoryError, match="this is a file"):
        train(unread(), output=tmp_path / "tokenizer_config.json", force=True)


def test_a_weight_of_zero_is_the_same_as_leaving_a_source_out():
    assert train({"a": TEXTS, "b": ["ほかの文"]}, weights={"b": 0}).checksum == train({"a": TEXTS}).checksum


@pytest.mark.parametrize(
    ("size", "checksum"),
    [
        (740, "6999214149d749555f27c6ce3b06f9fcacb9e46c866c384ebc31cc1616c86f36"),
        (769, "b143a73a74e61913e0709bc0061270418ebbf7a3ac8ce77f6ee71f16f2e4c0ae"),
    ],
)
def test_the_rows_are_those_that_the_first_release_trained(size, checksum):
    assert train(size=size).checksum == checksum
