"""Which files a folder gives."""

import bz2

import pytest
from corpus_support import call, json_lines, write

from swe_tokenizer.corpus import read_texts


@pytest.mark.parametrize(
    ("training", "other"),
    [
        ("train.jsonl", "test.jsonl"),
        ("data/train-00000-of-00001.jsonl", "data/validation-00000-of-00001.jsonl"),
        ("data/train-00000-of-00001.jsonl", "data/unsupervised-00000-of-00001.jsonl"),
        ("Train/a.jsonl", "dev/a.jsonl"),
        ("ja_gsd-ud-train.jsonl", "ja_gsd-ud-test.jsonl"),
    ],
)
def test_a_training_split_beside_another_is_refused(tmp_path, training, other):
    source = write(tmp_path / training, json_lines(["学習"]))
    write(tmp_path / other, json_lines(["評価"]))
    with pytest.raises(ValueError, match=r"holds the splits .*name the files or the folder") as caught:
        list(read_texts(tmp_path))
    assert str(caught.value).endswith(str(source))
    assert list(read_texts(source)) == ["学習"]


@pytest.mark.parametrize("names", [("train-1", "train-2"), ("test", "dev"), ("trains", "latest"), ("train", "news")])
def test_other_names_are_no_splits(tmp_path, names):
    for name in names:
        write(tmp_path / f"{name}.txt", "本文")
    assert list(read_texts(tmp_path)) == ["本文"] * 2


def test_a_folder_never_gives_its_readme_licence_or_changes(tmp_path, caplog):
    for name in ("README.txt", "README_ja.txt", "LICENSE.txt", "LICENCE", "CHANGES.txt", "sub/readme.txt"):
        write(tmp_path / name, "許諾" * 1000)
    write(tmp_path / "data.csv", "id,text\n1,本文\n")
    assert list(read_texts(tmp_path)) == list(read_texts(tmp_path, input_format="csv")) == ["本文"]
    assert not caplog.text
    write(tmp_path / "changes_in_law.txt", "法律の改正について")
    assert list(read_texts(tmp_path)) == ["法律の改正について"]
    assert list(read_texts(tmp_path / "README.txt")) == ["許諾" * 1000]


@pytest.mark.parametrize("name", ["data.csv", "book.md"])
def test_a_folder_is_refused_if_most_of_it_would_be_left_out(tmp_path, name):
    write(tmp_path / "notes.txt", "メモ")
    write(tmp_path / name, "id,text\n" + "1,本文\n" * 10)
    with pytest.raises(ValueError, match=rf"outweigh.*notes\.txt.*{name}"):
        list(read_texts(tmp_path))


def test_wikiextractors_folders(tmp_path):
    write(tmp_path / "wiki/AA/wiki_00", json_lines(["あ"]))
    write(tmp_path / "wiki/AB/wiki_00.bz2", bz2.compress(json_lines(["い"]).encode()))
    with pytest.raises(ValueError, match="give --input-format"):
        list(read_texts(tmp_path / "wiki"))
    assert list(read_texts(tmp_path / "wiki", input_format="jsonl")) == ["あ", "い"]
    for command in (["encode", "-o", tmp_path / "a.bin"], ["evaluate"]):
        assert call(*command, tmp_path / "wiki", "--input-format=jsonl", "--vocab=swe-8k").exit_code == 0
