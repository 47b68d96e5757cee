"""Both classes against transformers' stock fast class, which runs the tokenizers library on the exported file."""

import json
import random

import pytest
from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast

from swe_tokenizer import SWETokenizer, SWETokenizerFast

# Nothing here absorbs a mark or shrinks to one character, where the file's offsets are known to end early.
PARTS = [
    *"あいすもまabéA안 \n\u3000",
    *("すもも", "今日は", "天気", "😀", "(^_^)", "[MASK]", "<|endoftext|>", "SP", "<l>", "<r>", "<b>", "1円", "\n\n"),
]
ADDED = [
    *("SP", "すもも", "MA", "ま"),
    AddedToken("<l>", lstrip=True),
    AddedToken("<r>", rstrip=True),
    AddedToken("<b>", lstrip=True, rstrip=True, special=True),
    AddedToken("ab", single_word=True),
    AddedToken("\n", lstrip=True, rstrip=True),
    AddedToken("\n\n"),
    AddedToken(" ", rstrip=True),
]
SETUPS = [
    ("v1", {"style": "bert"}),
    ("v2", {"add_bos_token": True, "add_eos_token": True}),
    ("v2", {"style": "bert", "do_clean_text": True}),
    ("bundled", {"style": "bert", "do_lower_case": True}),
    ("bundled", {"do_clean_text": True}),
    ("extended", {"add_eos_token": True}),
    ("lossless", {}),
    ("lossless", {"style": "bert"}),
]


def stock_class_on(tok):
    backend = Tokenizer.from_str(tok.backend_tokenizer.to_str())
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token=tok.pad_token)


def random_call(rng):
    are_words, is_batch, is_pair = rng.random() < 0.25, rng.random() < 0.6, rng.random() < 0.5

    def text(most):
        return "".join(rng.choices(PARTS, k=rng.randint(not is_batch, most)))

    def example():
        return [text(3) for _ in range(rng.randint(1, 4))] if are_words else text(12)

    size = rng.randint(1, 3)
    arguments = [[example() for _ in range(size)] if is_batch else example() for _ in range(1 + is_pair)]
    truncation = rng.choice([False, True, True, "only_first", "only_second"])
    padding = rng.choice([False, True, "max_length"])
    multiple = rng.choice([None, None, 4]) if padding else None
    max_length = (
        rng.randint(2, 8) * 4 if multiple else rng.randint(4, 30)
    )  # below the special tokens, the library cuts nothing
    return arguments, {
        "is_split_into_words": are_words,
        "add_special_tokens": rng.random() < 0.8,
        "split_special_tokens": rng.random() < 0.2,
        "truncation": truncation,
        "max_length": max_length if truncation or padding == "max_length" else None,
        "stride": rng.choice([0, 0, 1, 3]) if max_length > 5 else 0,
        "padding": padding,
        "padding_side": rng.choice(["left", "right"]),
        "pad_to_multiple_of": multiple,
        "return_tensors": rng.choice([None, "np"]) if padding is True and max_length > 5 else None,
        "return_token_type_ids": True,
        "return_special_tokens_mask": rng.random() < 0.5,
        "return_offsets_mapping": rng.random() < 0.5,
        "return_overflowing_tokens": rng.random() < 0.4,
        "return_length": rng.random() < 0.3,
    }


def outcome(tok, arguments, options):
    """All that can be read from a call, or None if the texts cannot be made to fit."""
    try:
        out = tok(*arguments, **options)
    except BaseException as error:  # the library panics, or raises a bare Exception
        is_ours = isinstance(tok, SWETokenizer | SWETokenizerFast)
        if (is_ours and type(error) is not ValueError) or not any(
            word in str(error) for word in ("runcation", "stride")
        ):
            raise
        return None
    columns = {name: column.tolist() if hasattr(column, "tolist") else column for name, column in out.items()}
    return columns, out.n_sequences, [alignments(out, row) for row in range(len(out.encodings))]


def alignments(out, row):
    words = out.word_ids(row)
    places = [(at, sequence) for at in range(0, 12, 3) for sequence in range(out[row].n_sequences)]
    return {
        "words": words,
        "sequences": out.sequence_ids(row),
        "strings": out.tokens(row),
        "offsets": out[row].offsets,
        "by token": [
            (out.token_to_chars(row, at), out.token_to_word(row, at), out.token_to_sequence(row, at))
            for at in range(0, len(words), 2)
        ],
        "by character": [(out.char_to_token(row, *place), out.char_to_word(row, *place)) for place in places],
        "by word": [(out.word_to_tokens(row, *place), out[row].word_to_chars(*place)) for place in places],
    }


@pytest.mark.parametrize(("rule_set", "settings"), SETUPS, ids=lambda value: json.dumps(value))
def test_random_calls(tiny_files, rule_set, settings):
    rng = random.Random(f"{rule_set} {settings}")
    fitting = 0
    for _ in range(3):
        native, fast = (cls(*tiny_files[rule_set], **settings) for cls in (SWETokenizer, SWETokenizerFast))
        tokens = rng.sample(ADDED, rng.randint(0, len(ADDED)))
        native.add_tokens(tokens)
        fast.add_tokens(tokens)
        stock = stock_class_on(fast)
        for _ in range(100):
            arguments, options = random_call(rng)
            native.truncation_side = fast.truncation_side = stock.truncation_side = rng.choice(["left", "right"])
            expected = outcome(stock, arguments, options)
            assert outcome(fast, arguments, options) == expected, (arguments, options, tokens)
            fitting += expected is not None

            options |= {"stride": 0, "return_overflowing_tokens": False, "return_length": False}  # its shapes differ
            assert outcome(native, arguments, options) == outcome(stock, arguments, options), (arguments, options)
    assert fitting > 180


def test_an_encoding_holds_its_later_windows(tiny_files):
    fast = SWETokenizerFast(*tiny_files["v2"], style="bert")
    options = {"truncation": "only_second", "max_length": 8, "stride": 1, "padding": True}
    for more in ({}, {"return_overflowing_tokens": True}):
        ours, theirs = (tok("あ", "abcdefghijk", **options, **more) for tok in (fast, stock_class_on(fast)))
        assert [window.tokens for window in ours[0].overflowing] == [window.tokens for window in theirs[0].overflowing]
        assert len(ours[0].overflowing) == 3
