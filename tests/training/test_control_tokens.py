"""Control tokens that are named when a new vocabulary is trained."""

import pytest

from swe_tokenizer.training import train_vocabulary

TEXTS = ["<|im_start|>今日は日曜日なので、東京でラーメンをたべました。[TOOL]すもももももももものうち"] * 3
families = pytest.mark.parametrize("lossless", [False, True], ids=["folding", "lossless"])


def train(names, *, lossless=True):
    return train_vocabulary(TEXTS, 900, lossless=lossless, control_tokens=names, progress=False)


@families
def test_names_take_the_reserved_rows_and_change_no_other(lossless):
    plain = train([], lossless=lossless).vocabulary.entries
    named = train(["<|im_start|>", "[TOOL]", "<|endoftext|>", "[TOOL]", "<|reserved2|>"], lossless=lossless)
    assert named.vocabulary.entries == (*plain[:7], "<|im_start|>", "<|reserved2|>", "[TOOL]", *plain[10:])
    assert named.encode("<|im_start|>[TOOL]") == [7, 9]
    assert 7 not in named.encode("<|im_start|>", split_special_tokens=True)


@families
def test_more_than_eight_names_follow_the_bytes(lossless):
    names = [f"<|role{number}|>" for number in range(10)]
    encoder = train(names, lossless=lossless)
    last_byte = encoder.vocabulary.byte_ids[255]
    assert last_byte == (270 if lossless else 293)
    assert encoder.encode("".join(names)) == [*range(7, 15), last_byte + 1, last_byte + 2]
    assert len(encoder) == 900


@pytest.mark.parametrize("name", ["<think>", "<|発言|>", "<|a b|>", "", "<|byte3|>", "<|swe:2|>", f"[{'A' * 63}]"])
def test_a_name_that_would_not_be_a_control_token_is_refused(name):
    with pytest.raises(ValueError, match="cannot be a control token"):
        train([name])


@pytest.mark.parametrize("names", ["<|turn|>", [None]])
def test_names_are_a_list_of_strings(names):
    with pytest.raises(TypeError, match="must be"):
        train(names)
