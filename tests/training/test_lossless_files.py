"""The lossless vocabularies in vocab/: their shape, their permanence and their figures."""

import csv
import hashlib
import json
import re
import statistics

import pytest

from support import ROOT, heldout_texts, shared_path
from swe_tokenizer import SWEEncoder, rules
from swe_tokenizer.corpus import read_texts
from swe_tokenizer.rules.lossless import FIXED_ENTRIES
from swe_tokenizer.training.characters import Characters, unfolded_characters
from swe_tokenizer.training.segments import WORDS
from swe_tokenizer.vocabulary import catalog

# Models are trained on these ids. Never change a file: give a new vocabulary a new name.
SHA256 = {
    "swe-lossless-64k.txt": "017c695ff436a91d94bf7928e4b492c83912f3ed2b012089c4e30b8bd37d5f5f",
    "swe-lossless-32k.txt": "6f9a8ffb6bfa0aeb235c09da19b8f48161f3ee00c5d9dc5b0fadde972a440d23",
    "swe-lossless-16k.txt": "b42a5ccce895e0ca5fb629570c099001d39cb2e5665aef912806a8002b157a9f",
    "lossless-characters.json": "a64905963d02c098e3f1a53d99d8464b0972676250adc7132a57261619fc4d9b",
}
SIZES = {"swe-lossless-64k": 64000, "swe-lossless-32k": 32000, "swe-lossless-16k": 16000}
LEAST_CHARACTERS_PER_TOKEN = {"swe-lossless-64k": 1.94, "swe-lossless-32k": 1.83, "swe-lossless-16k": 1.68}


@pytest.fixture(scope="module", params=catalog.LOSSLESS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def encoder(name):
    return SWEEncoder.bundled(name)


@pytest.fixture(scope="module")
def pieces(encoder):
    return [piece for (piece,) in encoder.vocabulary.spellings[len(FIXED_ENTRIES) :]]


def characters_per_token(encoder, texts):
    return sum(map(len, texts)) / sum(map(len, encoder.encode_batch(texts)))


@pytest.mark.parametrize("file_name", SHA256)
def test_files_never_change(file_name):
    assert hashlib.sha256((catalog.bundled_folder() / file_name).read_bytes()).hexdigest() == SHA256[file_name]


def test_size_and_control_tokens(name, encoder):
    assert len(encoder) == SIZES[name]
    assert encoder.vocabulary.rules is rules.LOSSLESS
    ours, folding = encoder.vocabulary.control_ids, SWEEncoder.bundled("sce").vocabulary.control_ids
    assert ours.items() ^ folding.items() == {(rules.LOSSLESS_ENTRY, 6), (rules.RULES_ENTRY, 6)}


def test_every_piece_can_be_produced_and_split_into_rows(encoder, pieces):
    assert encoder.encode_batch(pieces) == [[id_] for id_ in range(len(FIXED_ENTRIES), len(encoder))]
    assert set("".join(pieces)) <= set(pieces)


def test_pieces_keep_to_their_segments(pieces):
    assert max(map(len, pieces)) == 16
    others = [piece for piece in pieces if len(piece) > 1 and not WORDS.piece.fullmatch(piece)]
    assert others == ["\r\n", "\r\n\r", "\r\n\r\n"]
    assert not [piece for piece in pieces if re.search(r"^<.*>|^<0x|▁|\d{3}|\w@|@\w", piece)]


def test_most_rows_are_japanese(pieces):
    assert sum(piece.isascii() for piece in pieces) < len(pieces) / 4


def test_everyday_characters_have_rows(pieces):
    table = Characters.load()
    assert table.core | table.standard | unfolded_characters() | set("髙﨑邊𠮷👍👎⭕❌₂├ \t\n\r\ufeff") <= set(pieces)


def test_compactness_on_held_out_text(name, encoder):
    stored = json.loads((catalog.bundled_folder() / "figures.json").read_bytes())["vocabularies"][name]
    assert stored["checksum"] == encoder.checksum
    found = [characters_per_token(encoder, heldout_texts(f"{domain}.jsonl")) for domain in stored["domains"]]
    assert len(found) == 4
    assert statistics.fmean(found) == pytest.approx(stored["mean_characters_per_token"], abs=1e-4)
    assert statistics.fmean(found) >= LEAST_CHARACTERS_PER_TOKEN[name]


def test_english():
    texts = list(read_texts(shared_path("corpus/heldout_english")))
    assert characters_per_token(SWEEncoder.bundled("swe-lossless-32k"), texts) >= 2.9


def records(*files):
    return [json.loads(line) for file in files for line in shared_path(f"tasks/{file}").read_bytes().splitlines()]


def test_entities_and_answers_fall_on_token_boundaries():
    encoder = SWEEncoder.bundled("swe-lossless-32k")

    def hits(text, spans):
        edges = {edge for span in encoder.encode_with_offsets(text)[1] for edge in span}
        return [start in edges and end in edges for start, end in spans]

    entities, answers = [], []
    for record in records("ner_wikipedia/all.jsonl"):
        entities += hits(record["text"], [entity["span"] for entity in record["entities"]])
    for record in records("jsquad/valid.jsonl", "jsquad/test.jsonl"):
        firsts = [question["answers"][0] for question in record["qas"]]
        answers += hits(record["context"], [(a["answer_start"], a["answer_start"] + len(a["text"])) for a in firsts])
    assert statistics.fmean(entities) >= 0.98
    assert statistics.fmean(answers) >= 0.95


def test_every_package_that_was_trained_on_is_credited():
    def table(path):
        return list(csv.DictReader((ROOT / path).read_text("utf-8").splitlines(), delimiter="\t"))

    trained = [pin for pin in table("vocab/recipe/packages.tsv") if pin["use"] == "train"]
    credited = {source["origin"] for source in table("vocab/credits.tsv") if source["family"] == "lossless"}
    assert credited == {"{registry}'s {package} {version}".format(**pin) for pin in trained}
