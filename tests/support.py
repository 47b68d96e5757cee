"""What tests share: optional resources, and small vocabularies of our own."""

import importlib
import importlib.util
import json
import lzma
import os
from functools import cache
from pathlib import Path

import pytest

from swe_tokenizer import SWEEncoder, rules
from swe_tokenizer.rules.lossless import escape
from swe_tokenizer.vocabulary import Vocabulary
from swe_tokenizer.vocabulary.emoji import EmojiTable

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("SWE_TEST_DATA") or ROOT.parent / "shared")


def require(condition, reason):
    """Skip when something optional is absent. CI has everything, so there its absence is a failure."""
    if condition:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"missing in CI: {reason}", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def require_module(name):
    require(importlib.util.find_spec(name.partition(".")[0]), f"needs the package {name}")
    return importlib.import_module(name)


def shared_path(relative):
    require((SHARED / relative).exists(), f"needs the reference data ({relative}); see docs/developing.md")
    return SHARED / relative


def published_files(name):
    return shared_path(f"published/{name}.txt"), shared_path("published/emoji.json")


@cache
def published_encoder(name):
    return SWEEncoder.from_files(*published_files(name))


def _json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def conformance_cases(name):
    return _json_lines(lzma.decompress(shared_path(f"conformance/{name}.jsonl.xz").read_bytes()).decode())


def heldout_texts(file_name):
    return [row["text"] for row in _json_lines(shared_path(f"corpus/heldout/{file_name}").read_bytes().decode())]


TINY_EMOJI = {
    "emoji": {
        "😀": "<|emoji1|>",
        "😁": "<|emoji1|>",
        "🇧🇯": "<|emoji2|>",
        "🇬🇧": "<|emoji2|>",
        "🇯🇵": "<|emoji2|>",
        "(^_^)": "<|emoji3|>",
        "m(_ _)m": "<|emoji3|>",
    },
    "emoji_inv": {"<|emoji1|>": "😀", "<|emoji2|>": "🇯🇵", "<|emoji3|>": "(^_^)"},
}
_COMPOUNDS = ["すもも", "ます", "もも", "今日", "天気", "です", "ガイド", "リンゴ"]
_SINGLES = [*"すもまでは今日天気あいうかがリンゴド。、ー円", *map(chr, range(0x21, 0x7F))]
_VARIANTS = ["慶,𢙎", "応,應", "カ,ｶ", "ガ", "イ,ｲ", "ト,ﾄ"]
_LONG_PIECES = [
    "プロトタイプ",
    "ですね！",
    " the",
    " function",
    "\n\n",
    "\r\n",
    "\n    ",
    "\t",
    "\u3000",
    "髙",
    "👍",
    "([",
    " <",
]


def tiny_rows(rule_set="v2"):
    """The rows of a vocabulary of about 400 ids under the "v1", "v2", "bundled", "extended" or "lossless" rules."""
    if rule_set == "extended":
        return [*tiny_rows("bundled"), rules.EXTENDED_ENTRY, "天気です", "ガイドリンゴ", "あい"]
    emoji = list(TINY_EMOJI["emoji_inv"])
    if rule_set == "v1":
        tags = [tag for tag in rules.WHITESPACE_TAGS + rules.CLEANING_TAGS if tag != "<BLOCK>"]
        return [*_SINGLES, *_COMPOUNDS, *tags, *emoji, *rules.BYTE_TAGS[:255], "<|endoftext|>"]
    if rule_set == "v2":
        controls = ["<|startoftext|>", "<|separator|>", "<|nottoken|>", "<|endoftext|>"]
        pieces = [*_COMPOUNDS, "慶応,慶應,𢙎応", "ヶ", *_SINGLES, *_VARIANTS, "箇,ヶ"]
        return [*pieces, *rules.TEXT_TAGS, *emoji, *rules.BYTE_TAGS[:255], *controls]
    controls = ["[PAD]", "<|startoftext|>", "<|endoftext|>", "[CLS]", "[SEP]", "[MASK]"]
    if rule_set == "lossless":
        pieces = [*_SINGLES, *_COMPOUNDS, *_LONG_PIECES]
        closed = dict.fromkeys(piece[:end] for piece in pieces for end in range(1, len(piece) + 1))
        return [*controls, rules.LOSSLESS_ENTRY, *rules.BYTE_TAGS, *map(escape, closed)]
    return [
        *controls,
        rules.RULES_ENTRY,
        *_COMPOUNDS,
        "慶応",
        *_SINGLES,
        *_VARIANTS,
        *rules.TEXT_TAGS,
        *emoji,
        *rules.BYTE_TAGS,
    ]


def make_encoder(rows, emoji=TINY_EMOJI, compat=None):
    return SWEEncoder(Vocabulary(rows, compat), EmojiTable(emoji))


def write_tiny_files(folder, rule_set="v2"):
    """Write vocab.txt and emoji.json in `folder`, and return their paths. A lossless vocabulary has None."""
    folder.mkdir(parents=True, exist_ok=True)
    vocab_file, emoji_file = folder / "vocab.txt", folder / "emoji.json"
    vocab_file.write_bytes("\n".join(tiny_rows(rule_set)).encode())
    if rule_set == "lossless":
        return vocab_file, None
    emoji_file.write_bytes(json.dumps(TINY_EMOJI, ensure_ascii=False, indent=1).encode())
    return vocab_file, emoji_file


_SPELLING_PARTS = [
    *"aeuAαアかがは天すも1 \n\r\t▁<>=\0",  # what the settings leave, some of which takes a mark
    *"Ａｅ１\u3000\xa0ｶﾊｲ＜＄①²µ\u0340\u0341",  # one character for one
    *"㈱㌕…ﬁ½゛¨ǆ\u0344\u0958\ufdfa",  # several for one
    *"ﾞﾟ\u3099\u309a\u0300\u0301\u0302\u0308\u0313\u0316\u0323\u0338\u0345\u0653\u0627",  # marks, and a base
    *"應髙ゐ⽇𠮷\ufa47\U0002fa1d\U0002fa1c\ufe00\U000e0100",  # variants and selectors
    *"\u0600\u0d4e\u200d↔😀🇯\u1100\u1161\u093f\U0001e030",  # what joins graphemes, and a character of Unicode 15
    *("ｶﾞｲﾄﾞ", "すもも", "（^_^）", "１円", "＜ＳＰ＞", "＜｜endoftext｜＞", "<|endoftext|>"),
]


def spelling_texts(rng, count):
    """Random texts of all that `fold_width` and `fold_variants` change, and of what could disturb them."""
    pools = [rng.sample(_SPELLING_PARTS, rng.choice([3, 8, 50])) for _ in range(count)]
    return ["".join(rng.choices(pool, k=rng.choice([1, 2, 4, 12, 70]))) for pool in pools]
