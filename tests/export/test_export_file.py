"""What the file does with particular texts and tokens, and the vocabularies that it refuses."""

import json
import os
import subprocess
import sys

import pytest
from runtimes import INSTALLED, JAVASCRIPT, Case, RuntimeRefusedError, assert_exact, load, run

from support import TINY_EMOJI, make_encoder, tiny_rows
from swe_tokenizer.export import ExportError, build_tokenizer_json
from swe_tokenizer.rules.lossless import FIXED_ENTRIES

NO_EMOJI = {"emoji": {}, "emoji_inv": {}}


def prefixes(piece):
    return [piece[:end] for end in range(1, len(piece) + 1)]


def tiny(rule_set, rows=(), keys=None, texts=None):
    emoji = {"emoji": TINY_EMOJI["emoji"] | (keys or {}), "emoji_inv": TINY_EMOJI["emoji_inv"] | (texts or {})}
    return make_encoder([*rows, *tiny_rows(rule_set)], emoji)


def added(encoder, *contents):
    return [{"id": len(encoder) + number, "content": content} for number, content in enumerate(contents)]


@pytest.mark.parametrize(
    ("rule_set", "text", "sources"),
    [
        ("v2", "あ(^_^)い\r\nう", ["あ", "(^_^)", "い", "\r\n", "う"]),
        ("v2", "🇬🇧🇯🇵", ["🇬"] * 4 + ["🇧🇯"] + ["🇵"] * 4),
        ("v2", "𢙎応é<|byte65|>", ["𢙎応", "é", "é", "<|byte65|>"]),
        ("v2", "は1万2,000円(税込)、円、──", ["は", "1万2,000円(税込)", "、", "円", "、", "──"]),
        ("v1", "はａ＠ｂ。", ["は", "ａ＠ｂ", "。"]),
        ("bundled", "🇬🇧🇯🇵m(_ _)m\r\n", ["🇬🇧", "🇯🇵", "m(_ _)m", "\r\n"]),
        ("bundled", "慶\U000e0100應はhttp://a.jp。", ["慶\U000e0100應", "は", "http://a.jp", "。"]),
        ("bundled", "ｶﾞｲﾄﾞは", ["ｶﾞｲﾄ", "は"]),  # the one shortfall: the mark that the last character absorbed
    ],
)
def test_what_each_token_covers(rule_set, text, sources):
    offsets = load(tiny(rule_set), clean=True).encode(text).offsets
    assert [text[start:end] for start, end in offsets] == sources


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_added_tokens_follow_the_rows_and_decode_as_themselves(rule_set):
    encoder = tiny(rule_set)
    contents = ["SP", "a<SP>b", "<0xab>", "<|emoji1|>!", "😀", " \n"]
    tokenizer = load(encoder, added_tokens=added(encoder, *contents))
    assert tokenizer.get_vocab_size() == len(encoder) + len(contents)
    for id_, content in enumerate(contents, len(encoder)):
        assert tokenizer.encode(content).ids == [id_]
        assert tokenizer.decode([id_]) == content
    assert tokenizer.encode(" SP ").tokens == ["<SP>", "SP", "<SP>"]


@pytest.mark.parametrize(
    ("keys", "text", "sources"),
    [
        ({"😀🏽": "<|emoji1|>", "😀🏽🏽": "<|emoji2|>"}, "😀🏽😀🏽🏽😀", ["😀🏽", "😀🏽🏽", "😀"]),
        ({"©": "<|emoji2|>", "©\ufe0f": "<|emoji2|>"}, "©\ufe0f©", ["©\ufe0f", "©"]),
        # The first key could share a pass and the second could not, yet each must beat the other.
        ({"😀👨": "<|emoji1|>", "👨😀": "<|emoji1|>"}, "😀👨😀は👨😀👨😀", ["😀👨", "😀", "は", "👨😀", "👨😀"]),
    ],
)
def test_keys_with_the_class_of_their_first_character(keys, text, sources):
    encoder = tiny("bundled", keys=keys)
    found = load(encoder).encode(text)
    assert found.ids == encoder.encode(text)
    assert [text[start:end] for start, end in found.offsets] == sources


def test_control_tokens_are_special_and_tags_are_not():
    tokenizer = load(tiny("v2"))
    assert tokenizer.decode(tokenizer.encode("あ 😁é<|endoftext|>").ids, skip_special_tokens=True) == "あ 😀é"


def test_the_second_text_of_a_pair_has_type_1():
    assert load(tiny("v2")).encode("あい", "う").type_ids == [0, 0, 1]


def test_a_narrowed_control_token_always_gives_its_id():
    encoder = tiny("v1")
    end = encoder.vocabulary.control_ids["<|endoftext|>"]
    tokenizer = load(encoder, clean=True)
    assert tokenizer.encode("＜｜endoftext｜＞").ids == encoder.encode("＜｜endoftext｜＞", clean=True) == [end]
    tokenizer.encode_special_tokens = True
    assert tokenizer.encode("＜｜endoftext｜＞").ids == [end]
    assert end not in tokenizer.encode("<|endoftext|>").ids


def test_an_invalid_run_of_bytes_is_replaced_whole():
    encoder = tiny("v2")
    ids = encoder.encode("é안")[:-1]
    assert (load(encoder).decode(ids), encoder.decode(ids)) == ("\ufffd" * 4, "é\ufffd")


def test_thousands_of_spellings_that_do_not_fold_by_character():
    rows = [f"{chr(0x4E00 + n)}{chr(0x6000 + n)},{chr(0x8000 + n)}あ{chr(0x6000 + n)}" for n in range(1500)]
    encoder = tiny("v2", rows)
    assert_exact(INSTALLED, [Case(encoder, False, ["".join(rows)])])


def test_the_file_is_the_same_in_every_process(tiny_files):
    code = (
        "import json, sys; from swe_tokenizer import SWEEncoder, export;"
        "encoders = [SWEEncoder.bundled('sce'), *map(SWEEncoder.from_files, sys.argv[1:])];"
        "print(json.dumps([export.build_tokenizer_json(e, clean=e.vocabulary.rules.loses_text, token_strings=strings)"
        "for e in encoders for strings in ('tags', 'text')]))"
    )
    command = [sys.executable, "-c", code, *(files[0] for files in tiny_files.values())]
    first, second = (
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
        for seed in "12"
    )
    assert first.stdout == second.stdout
    assert first.stderr == b""


def test_changing_a_result_does_not_change_the_next():
    encoder = tiny("v2")
    before = json.dumps(build_tokenizer_json(encoder))
    build_tokenizer_json(encoder)["model"]["vocab"].clear()
    assert json.dumps(build_tokenizer_json(encoder)) == before


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_javascript_refuses_a_default_file_with_no_emoji(rule_set):
    encoder = make_encoder(tiny_rows(rule_set), NO_EMOJI)
    assert_exact(INSTALLED, [Case(encoder, False, ["あ 😀"])])
    with pytest.raises(RuntimeRefusedError, match=r"SyntaxError.*convert --target js"):
        run(JAVASCRIPT, [{"file": json.dumps(build_tokenizer_json(encoder)), "texts": [], "ids": []}])


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        (tiny("v2", ["あ<"]), {}, "'あ<' can swallow part of the control token"),
        (tiny("v2", keys={">_<": "<|emoji3|>"}), {}, "'>_<' can swallow part of the control token"),
        (tiny("v2", keys={"ji1": "<|emoji3|>"}), {}, "'ji1' can match part of the tag '<|emoji1|>'"),
        (tiny("v2", keys={"\0": "<|emoji1|>"}), {}, "cannot hold NUL"),
        (tiny("v2", ["終,[END]"]), {}, r"\[END\] must be the first spelling of line 1"),
        (tiny("v2", ["<|a0312345678|>"]), {"clean": True}, "cleaning rewrites part of the control token"),
        (tiny("v2", texts={"<|emoji1|>": "<0x41>"}), {}, "which the file reads as a byte"),
        (tiny("v2", texts={"<|emoji1|>": "<|emoji2|>", "<|emoji2|>": "<|emoji1|>"}), {}, "form a circle"),
        (make_encoder([*FIXED_ENTRIES, "a"], NO_EMOJI), {}, "the space has no entry"),
        (make_encoder([*FIXED_ENTRIES, r"\s", *prefixes("<0xab>")], NO_EMOJI), {}, "which the file reads as a byte"),
        (tiny("v2", texts={"<|emoji1|>": "a\r"}), {}, "which the file uses"),
        (tiny("v2"), {"target": "js"}, "use a vocabulary with the folding rules"),
        (tiny("v2"), {"added_tokens": [{"id": 999, "content": "新"}]}, "'新' has the id 999"),
        (tiny("v2"), {"added_tokens": [{"id": 0, "content": "すもも", "normalized": True}]}, "normalized=False"),
        (tiny("bundled", keys={"😀😁": "<|emoji1|>", "😁😀": "<|emoji2|>"}), {}, "'😀😁' and '😁😀'"),
        (tiny("bundled", [chr(code) for code in range(0x300, 0x360)]), {}, "U\\+0300 to U\\+0362 as marks"),
        (tiny("bundled", ["……"]), {"target": "js"}, "'……' holds a symbol that has no entry"),
        (tiny("bundled", texts={"<|emoji3|>": "($&)"}), {"target": "js"}, "JavaScript would expand"),
    ],
)
def test_refusals_give_the_reason_and_an_example(encoder, options, message):
    with pytest.raises(
        ExportError, match=f"the vocabulary cannot be exported exactly: .*(?:{message.replace('|', '.')})"
    ):
        build_tokenizer_json(encoder, **options)


def test_an_unknown_target():
    with pytest.raises(ValueError, match="'rust' or 'js', not 'go'"):
        build_tokenizer_json(tiny("v2"), target="go")
