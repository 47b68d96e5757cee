"""The thirteen named vocabularies with tags, in each library that reads tokenizer.json."""

import json
from functools import cache

import pytest
from generators import TRAPS, cleaning_texts, mixed_texts
from runtimes import (
    EXHAUSTIVE,
    INSTALLED,
    JAVASCRIPT,
    VERSION_1,
    Case,
    RuntimeRefusedError,
    assert_exact,
    assert_offsets,
    load,
    run,
)

from support import conformance_cases, heldout_texts, published_encoder, shared_path
from swe_tokenizer import SWEEncoder
from swe_tokenizer.export import build_tokenizer_json
from swe_tokenizer.export.checking import vocabulary_texts
from swe_tokenizer.vocabulary import catalog

NAMES = catalog.FOLDING + catalog.PUBLISHED
MAIN = ("swe-32k", "ja-swe32kfix")


def chosen(names, usual):
    return names if EXHAUSTIVE else usual


@cache
def encoder_of(name):
    return SWEEncoder.bundled(name) if name in catalog.FOLDING else published_encoder(name)


def tricky_texts(encoder, count):
    keys = list(encoder.emoji.tags)
    flags = [chr(code) for code in range(0x1F1E6, 0x1F200)]
    halves = [half for key in keys for half in (key, key[: len(key) // 2], key[len(key) // 2 :])]
    half_width = [*map(chr, range(0xFF66, 0xFFA0)), *"ﾞﾟ゛゜\u3099\u309aかはきウシャョンー〇" * 3]
    kinds = (TRAPS, flags, halves, half_width, list(encoder.vocabulary.ids))
    return [text for parts in kinds for text in mixed_texts(0, parts, count)] + cleaning_texts(0, count // 2)


@cache
def heldout(whole=EXHAUSTIVE):
    texts = [text for path in sorted(shared_path("corpus/heldout").iterdir()) for text in heldout_texts(path.name)]
    return texts if whole else [text[:300] for text in texts[::60]]


def runtimes_of(name, usual):
    """tokenizers 1.0 has no id for <0xFF> in ja-bpe, and only the folding rules have a file for JavaScript."""
    runtimes = [
        INSTALLED,
        *([] if name == "ja-bpe" else [VERSION_1]),
        *([JAVASCRIPT] if name in catalog.FOLDING else []),
    ]
    return runtimes if EXHAUSTIVE or name in usual else runtimes[:1]


def pairs(names, everywhere):
    return [(name, runtime) for name in names for runtime in runtimes_of(name, everywhere)]


@pytest.mark.parametrize(("name", "runtime"), pairs(catalog.PUBLISHED, MAIN))
@pytest.mark.parametrize("clean", [False, True])
def test_the_original_encoders_outputs(name, runtime, clean):
    cases = [case for case in conformance_cases(name) if case["clean"] == clean]
    decodable = [case for case in cases if "\ufffd" not in case["decoded"]]
    job = {
        "file": json.dumps(build_tokenizer_json(encoder_of(name), clean=clean)),
        "texts": [case["text"] for case in cases],
        "ids": [case["ids"] for case in decodable],
    }
    [found] = run(runtime, [job])
    assert found["ids"] == [case["ids"] for case in cases]
    assert found["decoded"] == [case["decoded"] for case in decodable]


@pytest.mark.parametrize(("name", "runtime"), pairs(chosen(NAMES, (*catalog.FOLDING, "ja-swe32kfix", "ja-bpe")), MAIN))
def test_every_spelling_key_and_id(name, runtime):
    encoder = encoder_of(name)
    texts = list(vocabulary_texts(encoder))
    assert_exact(runtime, [Case(encoder, clean, texts) for clean in chosen((False, True), (False,))], every_id=True)


@pytest.mark.parametrize(("name", "runtime"), pairs(chosen(NAMES, MAIN), MAIN))
def test_tricky_texts(name, runtime):
    encoder = encoder_of(name)
    texts = tricky_texts(encoder, 2000 if EXHAUSTIVE and runtime != JAVASCRIPT else 150)
    assert_exact(runtime, [Case(encoder, clean, texts) for clean in (False, True)])


@pytest.mark.parametrize(("name", "runtime"), pairs(chosen(NAMES, MAIN), MAIN))
def test_heldout_text(name, runtime):
    texts = heldout(EXHAUSTIVE and runtime != JAVASCRIPT)  # the file for JavaScript is far slower
    assert_exact(runtime, [Case(encoder_of(name), clean, texts) for clean in (False, True)])


@pytest.mark.parametrize("name", chosen(NAMES, MAIN))
@pytest.mark.parametrize("clean", [False, True])
def test_offsets_and_words(name, clean):
    encoder = encoder_of(name)
    assert_offsets(load(encoder, clean=clean), encoder, tricky_texts(encoder, 200) + heldout(), clean)


@pytest.mark.parametrize("compat", ["gpt_neox_japanese", "gptsan_japanese"])
def test_the_ids_of_the_classes_in_transformers(compat):
    name = "ja-swe32k" if EXHAUSTIVE else "ja-swe8k"
    encoder = SWEEncoder.from_files(
        shared_path(f"published/{name}.txt"), shared_path("published/emoji.json"), compat=compat
    )
    texts = [case["text"] for case in conformance_cases(name)] + tricky_texts(encoder, 100)
    assert_exact(INSTALLED, [Case(encoder, True, texts)], every_id=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_file_is_small_and_has_one_string_per_id(name):
    encoder = encoder_of(name)
    content = build_tokenizer_json(encoder)
    assert len(json.dumps(content, ensure_ascii=False).encode()) < 3_000_000
    assert list(content["model"]["vocab"].values()) == list(range(len(encoder)))


@pytest.mark.parametrize("name", MAIN)
def test_javascript_refuses_the_default_file(name):
    job = {"file": json.dumps(build_tokenizer_json(encoder_of(name))), "texts": [], "ids": []}
    with pytest.raises(RuntimeRefusedError, match=r"SyntaxError.*convert --target js"):
        run(JAVASCRIPT, [job])


def test_tokenizers_1_refuses_a_vocabulary_with_no_id_for_byte_255():
    job = {"file": json.dumps(build_tokenizer_json(encoder_of("ja-bpe"))), "texts": [], "ids": []}
    with pytest.raises(RuntimeRefusedError, match=r"(?i)byte.?fallback"):
        run(VERSION_1, [job])
