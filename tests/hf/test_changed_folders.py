"""Folders that another class saved again or that were edited, and settings assigned before a save."""

import json
import shutil
from pathlib import Path

import pytest
from tokenizers import AddedToken
from tokenizers.processors import BertProcessing, TemplateProcessing
from transformers import AutoTokenizer

from swe_tokenizer import SWETokenizer
from swe_tokenizer.saved import load_encoder, load_source

TEXT = "今日はすもも天気<x>100円"

pytestmark = pytest.mark.filterwarnings("ignore:.*the stock class added")


def edit(folder, **changes):
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize("options", [{}, {"style": "bert"}, {"add_bos_token": True, "add_eos_token": True}])
def test_the_stock_class_may_add_tokens_and_save_in_place(cls, make, tmp_path, options):
    make("bundled", **options).save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    stock.add_tokens(["すもも天気"])
    stock.add_special_tokens({"additional_special_tokens": ["<x>"]})
    stock.save_pretrained(tmp_path)
    ours = cls.from_pretrained(tmp_path)
    assert (ours.encode(TEXT), len(ours)) == (stock.encode(TEXT), len(stock))
    assert load_source(tmp_path).added_tokens().size == len(stock)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"do_clean_text": True}, "different ids"), ({"added_tokens_decoder": {}}, "only one of .* gives 'すもも天気'")],
)
def test_settings_that_no_longer_match_the_exported_file_are_reported(cls, make, tmp_path, changes, cause):
    tok = make()
    tok.add_tokens(["すもも天気"])
    tok.save_pretrained(tmp_path)
    edit(tmp_path, **changes)
    with pytest.raises(ValueError, match=cause):
        cls.from_pretrained(tmp_path)


def test_a_lost_configuration_does_not_lose_the_style_in_silence(cls, make, tmp_path):
    make(style="bert").save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").unlink()
    with pytest.raises(ValueError, match="adds special tokens"):
        cls.from_pretrained(tmp_path)


def test_an_ordinary_token_in_a_role_is_refused(make, tmp_path):
    tok = make()
    tok.eos_token = "ます"
    with pytest.raises(ValueError, match="eos_token is the ordinary token 'ます'"):
        tok.save_pretrained(tmp_path)


def test_adding_a_bytes_other_name_gives_no_new_id(make):
    tok = make()
    assert tok.add_tokens(["<|byte65|>"]) == 0
    assert tok.convert_tokens_to_ids("<|byte65|>") == tok.byte_token_ids[65]


def test_a_later_save_leaves_no_earlier_template_and_always_loads(cls, make, tmp_path):
    tok = make(style="bert", chat_template={"default": "A", "tool_use": "B"})
    tok.save_pretrained(tmp_path)
    tok.chat_template, tok.add_bos_token = "C", True
    with pytest.warns(UserWarning, match="set aside"):
        tok.save_pretrained(tmp_path)
    loaded = cls.from_pretrained(tmp_path)
    assert (loaded.chat_template, loaded.encode(TEXT)) == ("C", tok.encode(TEXT))


def saved_again_by_the_stock_class(folder, new_folder):
    stock = AutoTokenizer.from_pretrained(folder)
    stock.add_tokens(["すもも天気"])
    stock.add_special_tokens({"additional_special_tokens": ["<x>"]})
    stock([TEXT, "あ"], padding=True, truncation=True, max_length=4)  # leaves these settings in tokenizer.json
    stock.save_pretrained(new_folder)
    assert not (new_folder / "vocab.txt").exists()
    return stock


@pytest.mark.parametrize(
    ("rule_set", "options"), [("v1", {}), ("v2", {"compat": "gpt_neox_japanese"}), ("bundled", {"style": "bert"})]
)
def test_the_vocabulary_is_recovered_after_the_stock_class_saves_elsewhere(cls, make, tmp_path, rule_set, options):
    tok = make(rule_set, **options)
    tok.save_pretrained(tmp_path / "ours", portable=True)
    stock = saved_again_by_the_stock_class(tmp_path / "ours", tmp_path / "new")
    ours = cls.from_pretrained(tmp_path / "new")
    assert (ours.encode(TEXT + ",慶應😁"), len(ours)) == (stock.encode(TEXT + ",慶應😁"), len(tok) + 2)
    assert load_encoder(tmp_path / "new").checksum == tok.swe_encoder.checksum
    ours.save_pretrained(tmp_path / "new")
    assert (tmp_path / "new/vocab.txt").read_bytes() == (tmp_path / "ours/vocab.txt").read_bytes()


@pytest.mark.parametrize("recorded", [{"name": "sce"}, {}], ids=["by name", "by checksum, as the first release saved"])
def test_a_bundled_vocabulary_is_recovered_without_a_copy(tmp_path, recorded):
    SWETokenizer.from_bundled("sce").save_pretrained(tmp_path / "ours", portable=True)
    assert json.loads((tmp_path / "ours/tokenizer_config.json").read_bytes())["swe_vocabulary"] == {"name": "sce"}
    edit(tmp_path / "ours", swe_vocabulary=recorded)
    stock = saved_again_by_the_stock_class(tmp_path / "ours", tmp_path / "new")
    assert SWETokenizer.from_pretrained(tmp_path / "new").encode(TEXT) == stock.encode(TEXT)


@pytest.mark.parametrize("copy", [{}, {"name": "sce"}, {"zlib": "AAAA"}, {"zlib": "eJxLBAAAYgBi"}])
def test_a_vocabulary_that_cannot_be_recovered_names_the_files_to_copy(tmp_path, copy):
    released = Path(__file__).parent / "fixtures/format-1/portable-bert"
    stock = saved_again_by_the_stock_class(released, tmp_path)
    edit(tmp_path, swe_vocabulary=copy)
    with pytest.raises(FileNotFoundError, match=r"copy vocab\.txt .* and emoji\.json"):
        load_source(tmp_path)
    for name in ("vocab.txt", "emoji.json"):
        shutil.copy(released / name, tmp_path)
    assert SWETokenizer.from_pretrained(tmp_path).encode("今日は天気<x>") == stock.encode("今日は天気<x>")


def test_a_token_that_the_stock_class_finds_after_folding_is_warned_of(tiny_files, tmp_path):
    SWETokenizer(*tiny_files["bundled"]).save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    stock.add_tokens(["慶応天気"])
    stock.save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="the stock class added '慶応天気'"):
        ours = SWETokenizer.from_pretrained(tmp_path)
    ours.save_pretrained(tmp_path, portable=True)
    assert AutoTokenizer.from_pretrained(tmp_path).encode("慶應天気慶応天気") == ours.encode("慶應天気慶応天気")


def test_a_recovered_vocabulary_is_still_checked_against_tokenizer_json(make, tmp_path):
    make().save_pretrained(tmp_path / "ours", portable=True)
    saved_again_by_the_stock_class(tmp_path / "ours", tmp_path / "new")
    exported = tmp_path / "new/tokenizer.json"
    exported.write_bytes(exported.read_bytes().replace('"今日":'.encode(), '"明日":'.encode()))
    with pytest.raises(ValueError, match="'明日' in one and '今日' in the other"):
        load_source(tmp_path / "new")


@pytest.mark.parametrize("flag", ["single_word", "lstrip", "rstrip", "special"])
def test_an_edited_flag_of_an_added_token_is_reported(cls, make, tmp_path, flag):
    tok = make()
    tok.add_tokens([AddedToken("<x>")])
    tok.save_pretrained(tmp_path)
    tokens = json.loads((tmp_path / "tokenizer_config.json").read_bytes())["added_tokens_decoder"]
    tokens[str(len(tok) - 1)][flag] = True
    edit(tmp_path, added_tokens_decoder=tokens)
    for load in (cls.from_pretrained, load_source):
        with pytest.raises(ValueError, match=f"only one of .* sets {flag} for '<x>'"):
            load(tmp_path)


@pytest.mark.parametrize("changes", [{"add_bos_token": True}, {"add_eos_token": False}, {"eos_token": "[SEP]"}])
def test_an_edited_frame_is_reported_but_may_be_given_as_an_argument(cls, make, tmp_path, changes):
    make("bundled", add_eos_token=True).save_pretrained(tmp_path)
    expected = make("bundled", **{"add_eos_token": True} | changes).encode(TEXT)
    assert cls.from_pretrained(tmp_path, **changes).encode(TEXT) == expected
    edit(tmp_path, **changes)
    with pytest.raises(ValueError, match=r"a text becomes \['the text', '<\|endoftext\|>'\] by tokenizer.json"):
        cls.from_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").unlink()  # the remedy that the message gives
    assert cls.from_pretrained(tmp_path).encode(TEXT) == expected


@pytest.mark.parametrize(("limit", "length"), [(3.0, 3), (1e30, 8), (float("inf"), 8), (None, 8)])
def test_a_length_limit_written_as_a_float(cls, make, tmp_path, limit, length):
    make().save_pretrained(tmp_path)
    edit(tmp_path, model_max_length=limit)
    assert len(cls.from_pretrained(tmp_path).encode("あ" * 8, truncation=True)) == length


@pytest.mark.parametrize("depth", [600, 100_000])
def test_deeply_nested_settings(cls, make, tmp_path, depth):
    make().save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    path.write_bytes(b'{"x": ' + b"[" * depth + b"]" * depth + b"," + path.read_bytes()[1:])
    with pytest.raises(ValueError, match=r"tokenizer_config\.json.*nested too deeply"):
        cls.from_pretrained(tmp_path)


def test_settings_saved_by_notepad(cls, make, tmp_path):
    tok = make(style="bert")
    tok.save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert cls.from_pretrained(tmp_path).encode(TEXT) == tok.encode(TEXT)


@pytest.mark.parametrize("template", ["A", {"default": "A", "tool_use": "B"}])
def test_templates_can_be_saved_among_the_settings(cls, make, tmp_path, template):
    make(chat_template={"default": "earlier", "other": "earlier"}).save_pretrained(tmp_path)
    make(chat_template=template).save_pretrained(tmp_path, portable=True, save_jinja_files=False)
    assert not list(tmp_path.rglob("*.jinja"))
    assert cls.from_pretrained(tmp_path).chat_template == template
    assert AutoTokenizer.from_pretrained(tmp_path).chat_template == template


def test_a_templates_name_cannot_lead_out_of_the_folder(make, tmp_path):
    with pytest.raises(ValueError, match="cannot be a file's name"):
        make(chat_template={"../../a": "A"}).save_pretrained(tmp_path / "folder")
    assert not list(tmp_path.iterdir())


def test_a_dropout_that_the_stock_class_saved_is_not_applied(cls, make, tmp_path):
    make().save_pretrained(tmp_path, portable=True)
    AutoTokenizer.from_pretrained(tmp_path, dropout=1.0).save_pretrained(tmp_path)
    assert cls.from_pretrained(tmp_path).tokenize("今日") == ["今日"]


@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word"])
def test_an_added_token_keeps_its_flags_when_it_is_given_a_role(cls, make, tmp_path, flag):
    tok, text = make(), "a <x> a<x>"
    tok.add_tokens([AddedToken("<x>", **{flag: True})])
    tok.eos_token = "<x>"
    tok.save_pretrained(tmp_path, portable=True)
    assert cls.from_pretrained(tmp_path).encode(text) == tok.encode(text)


FRAME_IDS = [("[CLS]", 3), ("[SEP]", 4)]


@pytest.mark.parametrize(
    ("style", "processor", "cause"),
    [
        ("gpt2", BertProcessing(("[SEP]", 4), ("[CLS]", 3)), "a text becomes"),
        ("bert", TemplateProcessing("[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]", FRAME_IDS), "a pair becomes"),
    ],
)
def test_a_post_processor_that_the_stock_class_saved_is_reported(cls, make, tmp_path, style, processor, cause):
    make("bundled", style=style).save_pretrained(tmp_path, portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    stock.backend_tokenizer.post_processor = processor
    stock.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=cause):
        cls.from_pretrained(tmp_path)


def test_a_template_that_names_an_undefined_token_is_reported(cls, make, tmp_path):
    make("bundled", style="bert").save_pretrained(tmp_path)
    exported = json.loads((tmp_path / "tokenizer.json").read_bytes())
    del exported["post_processor"]["special_tokens"]["[CLS]"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(exported))
    with pytest.raises(ValueError, match=r"tokenizer\.json cannot be read"):
        cls.from_pretrained(tmp_path)


def test_a_tokenizer_json_that_alone_lists_the_added_tokens_must_stay(cls, make, tmp_path):
    tok = make()
    tok.add_tokens(["すもも天気"])
    tok.save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    settings = json.loads(path.read_bytes())
    del settings["added_tokens_decoder"]  # as the stock class of transformers 5 does
    path.write_text(json.dumps(settings | {"add_eos_token": True}))
    with pytest.raises(ValueError, match=r"Do not delete tokenizer\.json"):
        cls.from_pretrained(tmp_path)
    assert cls.from_pretrained(tmp_path, add_eos_token=False).encode(TEXT) == tok.encode(TEXT)
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(FileNotFoundError, match=r"has no tokenizer\.json"):
        cls.from_pretrained(tmp_path)


@pytest.mark.parametrize("is_of_bert", [False, True])
def test_a_vocabulary_that_the_stock_class_left_in_place_is_named(make, tmp_path, is_of_bert):
    tok, folder = make("bundled"), tmp_path / "used before"
    tok.save_pretrained(tmp_path / "ours", portable=True)
    make("v2").save_vocabulary(folder)
    if is_of_bert:
        (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n##a\n")
    AutoTokenizer.from_pretrained(tmp_path / "ours").save_pretrained(folder)
    with pytest.raises(ValueError, match=r"If vocab\.txt is left from an earlier tokenizer"):
        load_source(folder)
    for name in ("vocab.txt", "emoji.json"):
        (folder / name).unlink()
    assert load_source(folder).encoder.checksum == tok.swe_encoder.checksum
