"""The files in vocab/: their shape, their permanence and their figures."""

import csv
import hashlib
import json
import statistics
import unicodedata

import pytest

from support import ROOT, heldout_texts, published_encoder, shared_path
from swe_tokenizer import SWEEncoder, rules
from swe_tokenizer.training import evaluate
from swe_tokenizer.training.characters import Characters
from swe_tokenizer.training.plans import FIXED_ENTRIES
from swe_tokenizer.vocabulary import catalog

SIZES = {"swe-32k": 32000, "swe-24k": 24000, "swe-16k": 16000, "swe-8k": 8000, "sce": 5600}

# Models are trained on these ids. Never change a file: give a new vocabulary a new name.
SHA256 = {
    "swe-32k.txt": "d4f76763ce63e31e3955f72da73f7b5809ab3c33b37511b34c50bec08ee6560b",
    "swe-24k.txt": "259dd754611a6a10db0cd5efbf1139a0d24518cec5c27b1f817935047d979932",
    "swe-16k.txt": "2c6a5c5c93aa583ad80cab01e7a3a279e989ca923c8e93041d046e300bb9b78a",
    "swe-8k.txt": "be8bdb411cc2ce980a9e8b3103ed2a8993a282262766e85a91a7884025afdfd1",
    "sce.txt": "8aff68a4908d93554ecdb0502119dd313ca10c1c3a6f6e0cd59d1e887cb6db9e",
    "emoji.json": "3c5832021abce6fbdc821a0ff5a5a331313c097c8e35cb21f1fb32576e94945c",
    "characters.json": "8a616c7fcf5aa34ba97fd6ae9bd8d464bd36ad40ebe06d8f89538643cb403255",
}

LIMITS = {"kanji": 2, "hiragana": 3, "katakana": 3, "Latin": 3, "digit": 2}


def script(character):
    name = unicodedata.name(character, "")
    if character == "々" or name.startswith("CJK"):
        return "kanji"
    words = {"KATAKANA": "katakana", "HIRAGANA": "hiragana", "LATIN": "Latin", "DIGIT": "digit"}
    return next((kind for word, kind in words.items() if word in name and character.isalnum()), "other")


@pytest.fixture(scope="module", params=catalog.FOLDING)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def encoder(name):
    return SWEEncoder.bundled(name)


@pytest.fixture(scope="module")
def pieces(encoder):
    return [spellings[0] for spellings in encoder.vocabulary.spellings[len(FIXED_ENTRIES) :]]


@pytest.fixture(scope="module")
def figures():
    return json.loads((catalog.bundled_folder() / "figures.json").read_bytes())["vocabularies"]


@pytest.mark.parametrize("file_name", SHA256)
def test_files_never_change(file_name):
    assert hashlib.sha256((catalog.bundled_folder() / file_name).read_bytes()).hexdigest() == SHA256[file_name]


def test_size_and_fixed_rows(name, encoder):
    assert len(encoder) == SIZES[name]
    assert encoder.vocabulary.rules is rules.FOLDING
    assert encoder.vocabulary.entries[: len(FIXED_ENTRIES)] == FIXED_ENTRIES
    assert len(encoder.vocabulary.byte_ids) == 256


def test_every_piece_can_be_produced(encoder, pieces):
    assert encoder.encode_batch(pieces) == [[id_] for id_ in range(len(FIXED_ENTRIES), len(encoder))]


def test_every_tag_can_be_produced(encoder):
    text = " \t\n─\u01c0\u2016 http://example.com a@example.com 03-1234-5678 2020年1月1日 100円 "
    ids = encoder.encode(text + "".join(encoder.emoji.texts.values()), clean=True)
    assert {encoder.vocabulary.entries[id_] for id_ in ids} >= {*rules.TEXT_TAGS, *encoder.emoji.texts}


def test_pieces_stay_within_one_script(name, pieces):
    for piece in pieces:
        if len(piece) > 1:
            (only,) = set(map(script, piece))
            assert len(piece) <= LIMITS[only], piece
    assert max(map(len, pieces)) == (1 if name == "sce" else 3)


def test_smallest_id_is_longest_match_and_compounds_split_into_rows(pieces):
    lengths = list(map(len, pieces))
    assert lengths == sorted(lengths, reverse=True)
    assert set("".join(pieces)) <= set(pieces)


def test_everyday_characters_have_rows(encoder):
    table = Characters.load()
    assert sum(script(character) == "kanji" for character in table.standard) >= 2136
    kana = map(chr, [*range(0x3041, 0x3097), *range(0x30A1, 0x30FF)])
    assert {*map(chr, range(0x21, 0x7F)), *kana, "\u3000", *table.standard} <= encoder.vocabulary.ids.keys()


def test_every_emoji_key_is_one_token_of_its_class(encoder):
    ids, emoji = encoder.vocabulary.ids, encoder.emoji
    assert encoder.encode_batch(list(emoji.tags)) == [[ids[tag]] for tag in emoji.tags.values()]
    assert list(emoji.texts.values()) == ["😀", "🤕", "⚽", "🐯", "🇯🇵", "🍙", "🥁", "🤚", "❤", "🟥", "🌏", "(^_^)"]
    assert [emoji.tags[text] for text in emoji.texts.values()] == list(emoji.texts)


def test_figures_belong_to_these_files(name, encoder, figures):
    assert figures[name]["checksum"] == encoder.checksum


@pytest.mark.parametrize(("ours", "ratio"), [("swe-32k", 1.02), ("swe-24k", 1.09), ("swe-16k", 1.09), ("swe-8k", 1.07)])
def test_fewer_tokens_than_the_published_file(ours, ratio, figures):
    encoders = SWEEncoder.bundled(ours), published_encoder(figures[ours]["published"]["name"])
    results = []
    for domain, stored in figures[ours]["domains"].items():
        texts = heldout_texts(f"{domain}.jsonl")
        mine, theirs = (sum(map(len, texts)) / sum(map(len, each.encode_batch(texts))) for each in encoders)
        assert mine > theirs
        assert mine == pytest.approx(stored["characters_per_token"], abs=1e-5)
        results.append((mine, theirs))
    assert len(results) == 4
    mine, theirs = map(statistics.fmean, zip(*results, strict=True))
    assert mine >= ratio * theirs


def test_news_sentences_round_trip(encoder):
    assert evaluate(encoder, heldout_texts("news_blog_ud.jsonl")).round_trip_rate >= 0.99


def test_every_source_is_credited():
    with (ROOT / "vocab/credits.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert all(all(row.values()) for row in rows)
    sources = {path.name.removesuffix(".jsonl.xz") for path in shared_path("corpus/train").iterdir()}
    assert sources | {"wordfreq"} <= {row["source"] for row in rows}
