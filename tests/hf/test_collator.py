"""SWECollator: labels, masks, words, seeds, workers and Trainer."""

import pickle
import random
from itertools import groupby

import numpy as np
import pytest
from transformers import set_seed

from support import require_module
from swe_tokenizer import SWETokenizer
from swe_tokenizer.hf import SWECollator
from swe_tokenizer.hf.words import WordFinder

TEXTS = ["東京大学のスーパーコンピュータは2024年に完成した。", "今日は天気です"]
EXAMPLES = [{"text": text} for text in TEXTS]


@pytest.fixture(scope="module")
def bert():
    return SWETokenizer.from_bundled("swe-8k", style="bert")


def words_of(tok, text, **options):
    ids = np.array([tok.encode(text, add_special_tokens=False, **options)])
    numbers = WordFinder(tok).starts(ids, ~np.isin(ids, tok.all_special_ids)).cumsum()
    runs = groupby(zip(numbers, ids[0], strict=True), key=lambda pair: pair[0])
    return [tok.decode([id_ for _, id_ in run]) for _, run in runs]


@pytest.mark.parametrize(
    "words",
    [
        "東京大学|の|スーパーコンピュータ|は|2024|年|に",
        "人々|と|𩸽定食|、|𩸽𩸽",
        "GPT|4|型|カメラ| |café|、|안녕",
        "大学|[MASK]|大学|[SEP]|[SEP]|a",
        "abc|ǀ|abc|😀|😀",
    ],
)
def test_words(words):
    tok = SWETokenizer.from_bundled("sce", style="bert")
    typed = words.replace("|", "")
    assert words_of(tok, typed) == words.split("|")


def test_causal_labels_keep_an_end_token_that_is_also_the_pad_token(make):
    tok = make(add_eos_token=True, pad_token="<|endoftext|>")
    batch = SWECollator(tok, return_tensors="np", pad_to_multiple_of=4)(["あ", {"text": "あい", "id": 7}])
    short, long = tok.encode("あ"), tok.encode("あい")
    assert set(batch) == {"input_ids", "attention_mask", "labels"}
    assert batch["input_ids"].tolist() == [short + [tok.eos_token_id] * 2, [*long, tok.eos_token_id]]
    assert batch["labels"].tolist() == [[*short, -100, -100], [*long, -100]]


def test_masks_follow_their_probabilities_and_spare_special_tokens(bert):
    random.seed(0)
    texts = [TEXTS[0] * 5 + "[SEP]", TEXTS[1]] * 200
    batch = SWECollator(bert, return_tensors="np")(texts)
    ids = bert(texts, padding=True, return_tensors="np")["input_ids"]
    is_text, is_chosen = ~np.isin(ids, bert.all_special_ids), batch["labels"] != -100
    assert not (is_chosen & ~is_text).any()
    assert (batch["labels"][is_chosen] == ids[is_chosen]).all()
    assert (batch["input_ids"][~is_chosen] == ids[~is_chosen]).all()
    assert is_chosen.sum() / is_text.sum() == pytest.approx(0.15, abs=0.01)
    shown = batch["input_ids"][is_chosen]
    assert (shown == bert.mask_token_id).mean() == pytest.approx(0.8, abs=0.03)
    assert (shown == ids[is_chosen]).mean() == pytest.approx(0.1, abs=0.02)
    assert set(shown) & set(bert.all_special_ids) == {bert.mask_token_id}


@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_whole_words_are_masked_and_never_the_whole_sentence(bert, dropout):
    random.seed(0)
    words = ["東京大学", "スーパーコンピュータ", "2024", "𩸽定食", "transformers"]
    collator = SWECollator(bert, whole_word_mask=True, dropout=dropout, return_tensors="np")
    labels = collator(["、".join(words)] * 1000)["labels"]
    masked = [bert.decode(row[row >= 0]) for row in labels]
    for word in words:
        assert sum(word in text for text in masked) / 1000 == pytest.approx(0.15, abs=0.04)
    for text in masked:
        assert text.replace("、", "") == "".join(word for word in words if word in text)
    assert "、".join(words) not in masked


def test_a_batch_always_has_a_label(bert):
    collator = SWECollator(bert, mlm_probability=0.001, return_tensors="np")
    assert all((collator(["あ"])["labels"] >= 0).sum() == 1 for _ in range(20))
    assert (collator([""])["labels"] == -100).all()


def test_each_draw_differs_and_follows_the_seed(bert):
    collator = SWECollator(bert, whole_word_mask=True, dropout=0.3, return_tensors="np")

    def draws(collator):
        set_seed(1)
        return [str(collator(EXAMPLES * 4)["input_ids"].tolist()) for _ in range(3)]

    assert len(set(draws(collator))) == 3
    assert draws(collator) == draws(pickle.loads(pickle.dumps(collator)))


def test_encoded_examples_get_no_dropout(bert):
    ids = bert.encode(TEXTS[0])
    collator = SWECollator(bert, mlm=False, dropout=1.0, return_tensors="np")
    encoded, raw = collator([{"input_ids": ids}, TEXTS[0]])["labels"]
    assert encoded[encoded >= 0].tolist() == ids != raw[raw >= 0].tolist()


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_encoded_example_keeps_its_types_and_its_padding_gets_no_label(make, side):
    tok = make(style="bert")
    padded = tok("あ", "い", padding="max_length", max_length=9, padding_side=side)
    batch = SWECollator(tok, mlm=False, return_tensors="np")([padded, "あいうあ"])
    assert batch["labels"][0].tolist() == [*tok.encode("あ", "い"), -100]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 1, 1, 0], [1] * 6]
    assert batch["token_type_ids"].tolist() == [[0, 0, 0, 1, 1, 0], [0] * 6]


def test_truncation_and_tokens_added_later(make):
    tok = make(style="bert")
    collator = SWECollator(tok, whole_word_mask=True, mlm_probability=1, max_length=4, return_tensors="np")
    tok.add_tokens("新語")
    assert collator(["新語あいう"])["labels"].tolist() == [[-100, *tok.encode("新語あ")[1:-1], -100]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mlm": True}, "style='bert'"),
        ({"whole_word_mask": True, "mlm": False}, "mlm=False"),
        ({"mlm_probability": 15}, "mlm_probability"),
        ({"mask_replace_prob": 1.0}, "more than 1"),
        ({"dropout": 2}, "dropout"),
        ({"return_tensors": "tf"}, "'tf'"),
    ],
)
def test_bad_options(tiny_files, options, message):
    with pytest.raises(ValueError, match=message):
        SWECollator(SWETokenizer(*tiny_files["v2"]), **options)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([{}], "remove_unused_columns=False"),
        (["あ", {"text": None}], "example 1"),
        ([{"input_ids": [-1]}], "out of range"),
        ([{"input_ids": [7, 8], "attention_mask": [1]}], "same length"),
        ("あ", "list of examples"),
        ([], "no examples"),
    ],
)
def test_bad_examples(bert, examples, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SWECollator(bert)(examples)


def test_workers_draw_apart_and_follow_the_seed(bert):
    torch = require_module("torch")
    collator = SWECollator(bert, whole_word_mask=True, dropout=0.3)

    def epochs():
        set_seed(0)
        loader = torch.utils.data.DataLoader([TEXTS[0] * 5] * 2, num_workers=2, collate_fn=collator)
        return [tuple(batch["input_ids"][0].tolist()) for _ in range(2) for batch in loader]

    first = epochs()
    assert len(set(first)) == 4
    assert epochs() == first


def test_trainer(bert, tmp_path):
    require_module("torch")
    require_module("accelerate")
    from transformers import BertConfig, BertForMaskedLM, Trainer, TrainingArguments

    def loss():
        set_seed(0)
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        model = BertForMaskedLM(BertConfig(vocab_size=len(bert), **sizes))
        arguments = TrainingArguments(
            tmp_path, max_steps=2, remove_unused_columns=False, report_to=[], save_strategy="no", use_cpu=True
        )
        collator = SWECollator(bert, whole_word_mask=True, dropout=0.1)
        return Trainer(model, arguments, data_collator=collator, train_dataset=EXAMPLES).train().training_loss

    assert 0 < loss() == loss()
