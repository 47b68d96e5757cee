"""Seeded property tests over random small vocabularies: C equals Python, and both equal the rules as written."""

import random

import pytest
import reference

from support import make_encoder, require
from swe_tokenizer import matcher, rules
from swe_tokenizer.matcher.building import build_tables
from swe_tokenizer.matcher.python import PythonMatcher
from swe_tokenizer.matcher.tables import Options

CLASSES = {"<|emoji1|>": "😀", "<|emoji2|>": "(^_^)"}
pytestmark = pytest.mark.filterwarnings("ignore:.*is never chosen")  # the entries are shuffled

LETTERS = "あかカ天𠮷ab1ー"
KEY_PARTS = "🇦🇧😀(^b1ガ\ufe0f"
NOISE = [
    *" \u3000\t\r\n—\0\x7f\xa1é─⊕\ufeff\uffff\U0010ffff\u3099ﾞﾟ\ufe00\U000e0100ｶが應<>[@",
    *(
        "\r\n",
        "<SP>",
        "<BLOCK>",
        "<|byte65|>",
        "<|emoji1|>",
        "<|endoftext|>",
        "<|end",
        "＜ＳＰ＞",
        "1円",
        "1/1",
        "a@b.jp",
    ),
]


def random_files(rng, rule_set, entangled=False):
    """With `entangled`, keys and spellings may also overlap the text of tags."""
    letters, key_parts = LETTERS + "<>S" * entangled, KEY_PARTS + "<>SP| " * entangled
    spellings = sorted(
        {"".join(rng.choices(letters, k=rng.randint(1, 3 + (rule_set != "bundled")))) for _ in range(60)}
    )
    rng.shuffle(spellings)
    tags = [*rules.TEXT_TAGS, *CLASSES, *rules.BYTE_TAGS[:255], "<|endoftext|>"]
    if rule_set == "v1":
        entries = [*spellings, *(tag for tag in tags if tag not in rules.SYMBOL_TAGS)]
    elif rule_set == "v2":
        entries = [",".join([first, *rng.sample(spellings, rng.choice([0, 0, 1, 2]))]) for first in spellings] + tags
    else:
        folds = rng.choice([["カ,ｶ", "応,應"], ["カ,ガ", "応,ﾟ"], ["ガ,ｶ", "応,\ufe00"]])
        entries = [*(entry for entry in spellings if entry != "カ"), *folds, *tags, "[MASK]", rules.RULES_ENTRY]
    shortest = 2 if rule_set == "bundled" else 1
    keys = {"".join(rng.choices(key_parts, k=rng.randint(shortest, 4))): rng.choice(list(CLASSES)) for _ in range(14)}
    return entries, {"emoji": keys, "emoji_inv": CLASSES}


def random_text(rng, emoji):
    pools = rng.choices([LETTERS, KEY_PARTS, list(emoji["emoji"]), NOISE], k=rng.randint(1, 4))
    return "".join(rng.choice(rng.choice(pools)) for _ in range(rng.choice([0, 1, 3, 10, 30, 200])))


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_c_equals_python(rule_set):
    require(matcher.BACKEND == "native", "needs the C matcher")
    rng = random.Random(rule_set)
    for _ in range(60):
        entries, emoji = random_files(rng, rule_set, entangled=rule_set != "bundled" and rng.random() < 0.3)
        encoder = make_encoder(entries, emoji)
        tables = build_tables(encoder.vocabulary, encoder.emoji)
        if rng.random() < 0.5:  # what no rule set asks for, too
            tables = tables._replace(
                pieces=tables.pieces
                | {"".join(rng.choices(LETTERS[:4] + "<", k=rng.randint(2, 6))): n for n in range(99)},
                max_piece=rng.choice([1, 4, 64]),
                longest_wins=rng.random() < 0.5,
                tags_end_pieces=rng.random() < 0.5,
            )
        native, python = matcher.NativeMatcher(tables), PythonMatcher(tables)
        texts = [random_text(rng, emoji) for _ in range(40)]
        for text in texts:
            dropout = rng.choice([0.0, 0.0, 0.3, 1.0])
            options = Options(rng.random() < 0.8, rng.random() < 0.7, dropout), rng.getrandbits(64)
            for call in ("encode", "encode_int32", "encode_spans"):
                assert getattr(native, call)(text, *options) == getattr(python, call)(text, *options), (
                    call,
                    text,
                    options,
                )
            assert native.rewrite(text, True) == python.rewrite(text, True), text
            assert native.rewrite_with_starts(text, True) == tuple(python.rewrite_with_starts(text, True)), text
            ids = rng.choices(range(len(entries)), k=rng.randint(0, 30))
            assert native.decode(ids) == python.decode(ids)
        options = Options(dropout=0.5), [rng.getrandbits(64) for _ in texts]
        assert native.encode_batch(texts, *options) == python.encode_batch(texts, *options)
        for ending in ((0x1234, 2), (0x123456, 4)):
            arguments = texts, Options(controls=False), None, *ending
            assert native.encode_documents(*arguments) == python.encode_documents(*arguments)


@pytest.mark.parametrize("entangled", [False, True])
@pytest.mark.parametrize("rule_set", ["v1", "v2"])
def test_encoder_equals_the_rules_as_written(backend, rule_set, entangled):
    rng = random.Random(f"{rule_set} {entangled}")
    literal = 0
    for _ in range(25):
        entries, emoji = random_files(rng, rule_set, entangled)
        encoder = make_encoder(entries, emoji)
        literal += not encoder.splits_at_lines
        for _ in range(25):
            text, clean = random_text(rng, emoji)[:60], rng.random() < 0.3
            assert encoder.encode(text, clean=clean) == reference.encode(entries, emoji, text, clean), (text, emoji)
    assert 0 < literal < 25 or (entangled and literal)


def test_encoder_equals_the_folding_rules_as_written(backend):
    rng = random.Random("bundled")
    for _ in range(25):
        entries, emoji = random_files(rng, "bundled")
        encoder = make_encoder(entries, emoji)
        written = reference.FoldingRules(entries, emoji["emoji"])
        for _ in range(25):
            text, clean = random_text(rng, emoji)[:60], rng.random() < 0.3
            assert encoder.encode(text, clean=clean) == written.encode(text, cleaning=clean), (text, emoji)


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_every_call_agrees_and_offsets_tile_the_text(backend, rule_set):
    rng = random.Random(rule_set)
    for _ in range(15):
        entries, emoji = random_files(rng, rule_set)
        encoder = make_encoder(entries, emoji)
        texts = [random_text(rng, emoji) for _ in range(20)]
        options = {
            "clean": rng.random() < 0.5,
            "dropout": rng.choice([0, 0.4]),
            "seed": rng.randint(-9, 2**70),
            "split_special_tokens": rng.random() < 0.5,
        }
        for text, ids in zip(texts, encoder.encode_batch(texts, **options), strict=True):
            with_offsets, spans = encoder.encode_with_offsets(text, **options)
            assert (
                ids
                == with_offsets
                == encoder.encode(text, **options)
                == encoder.encode_to_numpy(text, **options).tolist()
            )
            assert "".join(text[start:end] for start, end in dict.fromkeys(spans)) == text


def test_c_refuses_tables_that_it_could_not_run():
    require(matcher.BACKEND == "native", "needs the C matcher")
    encoder = make_encoder(*random_files(random.Random(0), "v2"))
    tables = build_tables(encoder.vocabulary, encoder.emoji)
    for change in (
        {"pieces": {"あ": len(encoder)}},
        {"pieces": {"": 0}},
        {"not_pieces": ["<SP>"]},
        {"markers": {"\ud800": len(encoder)}},
        {"tags": {"<" * 65: 0}},
        {"controls": {"<a>": -1}},
        {"byte_ids": [0]},
        {"decoded": ["a"]},
        {"max_piece": 65},
        {"fallbacks": ((0, 1, 0),) * 9},
        {"fallbacks": (None,)},
        {"passes": (tables.passes[0]._replace(chars={"a": ""}),)},
        {"passes": (tables.passes[0]._replace(chars={"a": "b" * 65}),)},
        {"passes": (tables.passes[0]._replace(selectors=((0, 0x110000),)),)},
        {"passes": tables.passes * 4},
        {"passes": (None,)},
    ):
        with pytest.raises((TypeError, ValueError, OverflowError, SystemError)):
            matcher.NativeMatcher(tables._replace(**change))
