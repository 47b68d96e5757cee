"""`fold_width` and `fold_variants`, in both classes, in saved folders and in the commands."""

import copy
import json
import pickle
import random

import pytest
from click.testing import CliRunner
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from support import spelling_texts
from swe_tokenizer import SWEEncoder, SWETokenizer
from swe_tokenizer.cli import group
from swe_tokenizer.corpus import encode_corpus, read_corpus
from swe_tokenizer.hf import SWECollator
from swe_tokenizer.hub.cards import make_card

BOTH = {"fold_width": True, "fold_variants": True}
FLAGS = "--fold-width --fold-variants"
TEXT, FOLDED = "㈱慶應のｶﾞｲﾄﾞＡ１👎", "(株)慶応のガイドA1👎"


def run(arguments):
    result = CliRunner().invoke(group, arguments.split())
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("rule_set", ["v2", "bundled", "lossless"])
def test_every_copy_and_the_stock_class_give_the_ids_of_the_folded_text(make, cls, rule_set, tmp_path):
    tok = make(rule_set, **BOTH)
    tok.add_tokens(["ＡＢ"])
    assert tok.encode(TEXT) == make(rule_set).encode(FOLDED)
    assert tok.encode("ＡＢ") == [len(tok) - 1] != tok.encode("AB")
    tok.save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    stock.save_pretrained(tmp_path / "again")
    texts = spelling_texts(random.Random(0), 200)
    others = [copy.deepcopy(tok), pickle.loads(pickle.dumps(tok)), stock]
    for other in [*others, cls.from_pretrained(tmp_path), cls.from_pretrained(tmp_path / "again")]:
        assert other(texts)["input_ids"] == tok(texts)["input_ids"]
    assert cls.from_pretrained(tmp_path, fold_width=False).encode("Ａ") == make(rule_set).encode("Ａ")


def test_the_settings_can_be_changed_and_the_backend_follows(make):
    tok = make("lossless")
    backend, plain = tok.backend_tokenizer, tok.encode(TEXT)
    tok.fold_width = tok.fold_variants = True
    assert tok.encode(TEXT) == backend.encode(TEXT).ids == tok.encode(FOLDED)
    tok.fold_width = tok.fold_variants = False
    assert tok.encode(TEXT) == backend.encode(TEXT).ids == plain
    with pytest.raises(TypeError, match="True or False"):
        tok.fold_width = "false"


def test_offsets_point_into_the_original_text(make):
    found = make("lossless", **BOTH)("ｶﾞｲﾄﾞ⑴", return_offsets_mapping=True)
    assert list(zip(found.tokens(), found["offset_mapping"], strict=True)) == [
        ("ガイド", (0, 5)),
        *((token, (5, 6)) for token in "(1)"),
    ]


def test_normalize_follows_the_settings_and_leaves_added_tokens(make):
    tok = make("lossless", **BOTH, do_lower_case=True)
    tok.add_tokens(["ＡＢ"])
    assert tok.normalize("ＡＢＣ CO₂ 慶應⭕[CLS]") == "ＡＢc co2 慶応⭕[CLS]"
    assert make("lossless").normalize(TEXT) == TEXT


@pytest.mark.parametrize("vocabulary", ["lossless", "bundled"])
def test_lower_case_reaches_the_capitals_that_folding_makes(make, vocabulary, tmp_path):
    tok = make(vocabulary, fold_width=True, do_lower_case=True)
    assert tok.encode("25℃ ㎆ 𝐀𝚺") == tok.encode("25°C MB AΣ") == tok.encode("25°c mb aσ")
    assert tok("℃あ", return_offsets_mapping=True)["offset_mapping"][-1] == (1, 2)

    tok.save_pretrained(tmp_path)
    exported = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for char in tok.swe_encoder.normalization.characters:
        folded = tok.normalize(char)
        assert folded == folded.lower()
        text = f"a{char}\u0301{char}"
        assert exported.encode(text).ids == tok.encode(text), text


def test_only_a_folder_with_a_setting_has_the_new_version(make, tmp_path):
    for options, version in (({}, 2), ({"fold_width": False}, 2), ({"fold_variants": True}, 3)):
        make("lossless", **options).save_pretrained(tmp_path)
        config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
        assert (config["swe_format"], "fold_width" in config) == (version, False)


def test_a_setting_that_was_edited_by_hand_is_refused(make, cls, tmp_path):
    make("lossless", **BOTH).save_pretrained(tmp_path)
    file = tmp_path / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"fold_variants": False}))
    with pytest.raises(ValueError, match="disagree"):
        cls.from_pretrained(tmp_path)


def test_the_collator_and_the_card(make):
    tok = make("lossless", **BOTH)
    assert SWECollator(tok, return_tensors="np")([TEXT])["input_ids"].tolist() == [tok.encode(FOLDED)]
    card = make_card(tok, "me/mine")
    assert "(`fold_width`) | on" in card and "| `慶應の髙橋` | `慶応の高橋` |" in card
    assert "Every text decodes to itself" not in card


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(TEXT + "\n", "utf-8")
    vocab = "--vocab swe-lossless-16k"
    ids = SWEEncoder.bundled("swe-lossless-16k").encode(FOLDED)
    run(f"convert {vocab} {FLAGS} -o folder")
    for options in (f"{vocab} {FLAGS}", "--vocab folder"):
        assert run(f"tokenize --ids {options} {TEXT}").split() == list(map(str, ids))
        losses = json.loads(run(f"evaluate --json --losses 20 {options} text.txt"))["losses"]
        assert {"original": "㈱", "decoded": "(株)", "count": 1} in losses
        assert "(`fold_variants`) | on" in run(f"push me/mine --dry-run {options}")
        run(f"encode text.txt -o corpus.bin --force {options}")
        assert json.loads((tmp_path / "corpus.bin.manifest.json").read_bytes())["version"] == 3
        assert run(f"decode corpus.bin {vocab}").strip() == FOLDED
    assert run(f"tokenize --ids --vocab folder --no-fold-width {TEXT}").split() != list(map(str, ids))


def test_training_counts_the_folded_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("ﾇﾎﾟﾇﾎﾟです。\n" * 50, "utf-8")
    SWETokenizer.from_bundled("swe-lossless-16k", **BOTH).save_pretrained("base")
    run("train text.txt --extend base --size 16003 -o extended")
    assert SWETokenizer.from_pretrained("extended").tokenize("ﾇﾎﾟﾇﾎﾟ") == ["ヌポヌポ"]
    said = run("train text.txt --extend swe-lossless-16k --fold-width --size 16003 -o bare")
    assert "pass --fold-width wherever" in said
    assert (tmp_path / "bare/vocab.txt").read_bytes() == (tmp_path / "extended/vocab.txt").read_bytes()


def test_a_large_text_is_cut_only_where_no_id_changes(tiny_files, tmp_path, monkeypatch):
    monkeypatch.setattr("swe_tokenizer.corpus.read.blocks.BLOCK_SIZE", 256)
    encoder = SWEEncoder.from_files(tiny_files["lossless"][0], **BOTH)
    text = "ｶﾞｲﾄﾞ\n\u3000\u3000\u3000\u3000すもも\n" * 300
    (tmp_path / "text.txt").write_text(text, "utf-8", newline="")
    encode_corpus([tmp_path / "text.txt"], tmp_path / "out.bin", encoder, workers=1, progress=False)
    [found] = read_corpus(tmp_path / "out.bin")
    assert found.tolist()[:-1] == encoder.encode(text)
