"""Each example trains a tiny model with the real Trainer."""

import importlib
import json
import shutil
import subprocess
import sys
import types

import pytest
import transformers
from finetune_support import build, byte_level, word_piece
from transformers import AutoTokenizer

from support import ROOT, require_module, shared_path
from swe_tokenizer import SWETokenizer, SWETokenizerFast

torch = require_module("torch")
require_module("accelerate")

EXAMPLES = ROOT / "examples"
AUTO_CLASSES = {
    "causal_lm": "AutoModelForCausalLM",
    "masked_lm": "AutoModelForMaskedLM",
    "named_entities": "AutoModelForTokenClassification",
    "sentence_pairs": "AutoModelForSequenceClassification",
    "question_answering": "AutoModelForQuestionAnswering",
}
TEXT = "髙橋さんは𩸽とｶﾞｲﾄﾞ😁"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    torch.set_num_threads(1)
    return importlib.import_module


@pytest.fixture
def run(example, tmp_path):
    return lambda name, *arguments, output="out": example(name).main(
        ["--output", str(tmp_path / output), *map(str, arguments)]
    )


def write_records(path, records):
    path.write_bytes("".join(json.dumps(record, ensure_ascii=False) + "\r\n" for record in records).encode("utf-8-sig"))
    return path


@torch.no_grad()
def assert_learnt_and_reloads(name, result, folder):
    assert result["loss_after"] < result["loss_before"] / 2
    trained, ours = result["trainer"].model.eval(), result["trainer"].processing_class
    expected = trained(**ours(TEXT, return_tensors="pt"))
    for saved in (folder, folder / "checkpoint-150"):
        model = getattr(transformers, AUTO_CLASSES[name]).from_pretrained(saved)
        tokenizer = AutoTokenizer.from_pretrained(saved)
        assert (type(tokenizer) is type(ours)) == (saved != folder)  # the final folder is portable
        assert dict(tokenizer(TEXT)) == dict(ours(TEXT))
        found = model(**tokenizer(TEXT, return_tensors="pt"))
        logits = [key for key in expected if key.endswith("logits")]
        assert logits and all(torch.allclose(found[key], expected[key], atol=1e-6) for key in logits)
    assert transformers.AutoModel.from_pretrained(folder).get_input_embeddings().num_embeddings == len(ours)


def test_causal_lm(run, tmp_path, capsys):
    result = run("causal_lm")
    assert_learnt_and_reloads("causal_lm", result, tmp_path / "out")
    tokenizer, printed = result["trainer"].processing_class, capsys.readouterr().out
    *text, end = result["to_end"]
    assert end == tokenizer.eos_token_id and tokenizer.decode(text).endswith("。")
    stopped = tokenizer.decode(result["to_stop"])
    assert "さん" in stopped[-3:] and tokenizer.decode(text).startswith(stopped)
    assert f"今日は雨です。東京{tokenizer.decode(text)}\n" in printed and f"今日は雨です。東京{stopped}\n" in printed

    train_set, heldout_set = result["trainer"].train_dataset, result["trainer"].eval_dataset
    collator = result["trainer"].data_collator
    assert len({tuple(collator([train_set[0]])["input_ids"][0].tolist()) for _ in range(50)}) > 1
    assert 0 < result["bits_per_character"] < 2
    for example in heldout_set:
        assert tokenizer.encode(tokenizer.decode(example["input_ids"])) == example["input_ids"]


def test_masked_lm(run, tmp_path):
    result = run("masked_lm")
    assert_learnt_and_reloads("masked_lm", result, tmp_path / "out")
    assert len(result["fills"]) == 5
    assert [fill["sequence"] for fill in result["fills"]] == [f"今日は{f['token_str']}です" for f in result["fills"]]
    assert {"雨", "雪", "台風"} & {fill["token_str"] for fill in result["fills"]}


def test_named_entities(run, tmp_path):
    result = run("named_entities")
    assert_learnt_and_reloads("named_entities", result, tmp_path / "out")
    assert result["f1"] > 0.9
    finder = transformers.pipeline("token-classification", str(tmp_path / "out"), aggregation_strategy="simple")
    for person in ("髙橋一郎", "𩸽田", "ﾀﾞｲｽｹ"):
        text = f"昨日、札幌で{person}さんに会いました。"
        found = [(text[each["start"] : each["end"]], each["entity_group"]) for each in finder(text)]
        assert found == [("札幌", "地名"), (person, "人名")]


def test_sentence_pairs(run, tmp_path):
    result = run("sentence_pairs")
    assert_learnt_and_reloads("sentence_pairs", result, tmp_path / "out")
    assert result["accuracy"] > 0.9
    assert set(result["trainer"].train_dataset[0]["token_type_ids"]) == {0, 1}


def test_question_answering(run, example, tmp_path):
    result = run("question_answering")
    assert_learnt_and_reloads("question_answering", result, tmp_path / "out")
    assert result["exact_match"] > 0.8
    assert len(result["trainer"].train_dataset) > 2 * len(example("samples").questions())  # several windows each


def test_chat(run, example, tmp_path, capsys):
    result = run("chat")
    assert result["answer"] == "髙橋です👍" and "お名前は？\n髙橋です👍\n" in capsys.readouterr().out
    model, tokenizer = result["trainer"].model.eval(), AutoTokenizer.from_pretrained(tmp_path / "out")
    for record in example("samples").chats()[:4]:
        question, answer = (message["content"] for message in record["messages"])
        assert example("chat").answer(model, tokenizer, question) == answer
    assert len(tokenizer) == 16000  # the template added no token


def test_only_the_assistants_words_are_learnt(example, tiny_files):
    chat, tokenizer = example("chat"), SWETokenizerFast(*tiny_files["lossless"])
    tokenizer.add_tokens(list(chat.ROLES.values()), special_tokens=True)
    tokenizer.chat_template = chat.TEMPLATE
    turns = [("system", "丁寧に"), ("user", "名前"), ("assistant", " 髙𩸽"), ("user", "え"), ("assistant", "はい\n")]
    records = [{"messages": [{"role": role, "content": content} for role, content in turns]}]
    (encoded,) = chat.encode(records, tokenizer, 100)
    assert tokenizer.decode([id_ for id_ in encoded["labels"] if id_ >= 0]) == " 髙𩸽<|endoftext|>はい\n<|endoftext|>"
    with pytest.raises(ValueError, match="raise --max-length"):
        chat.encode(records, tokenizer, 16)
    with pytest.raises(ValueError, match="holds the control token"):
        chat.check_for_control_tokens(["ね<|reserved3|>はい"], tokenizer)


@pytest.fixture
def pretrained(example, tmp_path):
    """Saves a model with a tokenizer of another kind, and gives its folder."""

    def save(name):
        if name in ("causal_lm", "chat"):
            old, auto_class, model_type = byte_level(), transformers.AutoModelForCausalLM, "gpt2"
        else:
            samples = example("samples")
            chars = sorted(set(str([samples.documents(), samples.entities(), samples.pairs(), samples.questions()])))
            old = word_piece([*chars, *(f"##{char}" for char in chars)])
            auto_class, model_type = transformers.AutoModelForMaskedLM, "bert"
        build(auto_class, model_type, old, num_hidden_layers=2).save_pretrained(tmp_path / "old")
        old.save_pretrained(tmp_path / "old")
        return tmp_path / "old"

    return save


QUICK = ("--steps", 2, "--batch-size", 4, "--eval-share", 0.02)


@pytest.mark.parametrize("name", [*AUTO_CLASSES, "chat"])
def test_a_model_can_keep_its_own_tokenizer(run, pretrained, tmp_path, name):
    model = run(name, "--model", pretrained(name), "--own-tokenizer", *QUICK)["trainer"].model
    old, saved = (AutoTokenizer.from_pretrained(tmp_path / folder) for folder in ("old", "out"))
    assert saved.encode(TEXT) == old.encode(TEXT) and model.config.vocab_size == len(old)


@pytest.mark.parametrize("name", ["named_entities", "causal_lm"])
def test_a_model_can_be_adapted_to_a_borrowed_vocabulary(run, pretrained, tmp_path, capsys, name):
    (tmp_path / "more.txt").write_text("鰆を焼きます。", "utf-8")
    options = ("--vocab", "borrowed", "--adapt-steps", 3, "--adapt-text", tmp_path / "more.txt", "--freeze", 1)
    model = run(name, "--model", pretrained(name), *options, *QUICK)["trainer"].model
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert tokenizer.tokenize("鰆") == ["鰆"] and tokenizer.decode(tokenizer.encode(TEXT), True) == TEXT
    assert model.config.vocab_size == len(tokenizer) and "step 3, distance" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--own-tokenizer"], "name one with --model"),
        (["--model", "m", "--own-tokenizer", "--adapt-steps", 1], "cannot go with"),
        (["--model", "m", "--adapt-text", "t"], "needs --adapt-steps"),
        (["--model", "m", "--adapt-minutes", 0], "not a positive number"),
        (["--epochs", 0], "not a positive number"),
        (["--learning-rate", 0], "not a positive number"),
        (["--learning-rate", "nan"], "not a positive number"),
        (["--output", "s3://bucket/model"], "must be a local folder"),
    ],
)
def test_options_that_contradict_each_other(run, capsys, arguments, remedy):
    with pytest.raises(SystemExit):
        run("causal_lm", *arguments)
    assert remedy in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "meant", "expected"),
    [
        (["yes", "no", True], None, False),
        ([0, 1, "2", "１"], None, False),
        ([0, 2.5, 5], None, True),
        (["0.0", " 0.125", "５．０"], None, True),
        ([1e-07, 1], None, True),
        ([0.0, 1.0], "classes", False),
        ([1, 2, 3], "scores", True),
        (range(30), None, False),
        ([str(number) for number in range(30)], None, "pass --labels scores or --labels classes"),
        ([2.5, "N/A"], None, "'N/A' is not a number"),
        (["2,5", "3"], None, "'2,5' is not a number"),
        (["yes", 1], "scores", "'yes' is not a number"),
    ],
)
def test_labels_are_told_apart_from_scores(example, labels, meant, expected):
    pairs = example("sentence_pairs")
    if isinstance(expected, bool):
        assert pairs.are_scores(labels, meant) is expected
    else:
        with pytest.raises(ValueError, match=expected):
            pairs.are_scores(labels, meant)


def test_the_shared_files_of_pairs(run):
    with pytest.raises(ValueError, match=r"pairs_nan.jsonl, line \d+: the label is nan"):
        run("sentence_pairs", "--train", shared_path("inputs/pairs_nan.jsonl"))
    result = run("sentence_pairs", "--train", shared_path("inputs/pairs_text_scores.jsonl"), "--steps", 1)
    assert result["trainer"].model.config.num_labels == 1


def test_a_model_whose_loss_is_not_finite_is_not_saved(run, example, tmp_path):
    records = [record | {"label": number * 1.5e300} for number, record in enumerate(example("samples").pairs())]
    with pytest.raises(ValueError, match="was not saved"):
        run("sentence_pairs", "--train", write_records(tmp_path / "pairs.jsonl", records), "--steps", 2)
    assert not list((tmp_path / "out").rglob("*.safetensors"))


def test_entity_tags_and_scores(example):
    named_entities = example("named_entities")
    offsets = [(0, 0), (0, 1), (0, 1), (1, 2), (2, 4), (4, 5), (0, 0)]
    tags = named_entities.tag(offsets, [(0, 2, "人"), (2, 4, "人")])
    assert tags == [None, "B-人", "I-人", "I-人", "B-人", "O", None]
    assert named_entities.trim({"start": 1, "end": 5, "entity_group": "社"}, "A NTTの") == (2, 5, "社")
    scores = named_entities.score([[(0, 2, "人")], []], [[(0, 2, "人"), (3, 4, "地")], [(0, 1, "地")]])
    assert scores == {"precision": 1.0, "recall": 1 / 3, "f1": 0.5}


def test_only_windows_with_the_whole_answer_point_at_it(example):
    tokenizer = SWETokenizerFast.from_bundled("sce", style="bert")
    context = "あ" * 15 + "髙𩸽ｶﾞ" + "い" * 30
    record = {"context": context, "qas": [{"question": "何", "answers": [{"text": "髙𩸽ｶﾞ", "answer_start": 15}]}]}
    answers = [
        tokenizer.decode(each["input_ids"][each["start_positions"] : each["end_positions"] + 1])
        for each in example("question_answering").encode([record], tokenizer, 22)
    ]
    assert answers == ["[CLS]", "高𩸽ガ", "[CLS]", "[CLS]"]


@pytest.mark.parametrize("name", AUTO_CLASSES)
def test_a_resumed_run_ends_as_an_unbroken_one(run, tmp_path, monkeypatch, name):
    """Trainer does not replay the draws of masks or dropout, so the masks are fixed, and sce has no pieces to drop."""
    options = ("--steps", 6, "--save-steps", 3, "--vocab", "sce", "--batch-size", 4, "--eval-share", 0.02)
    monkeypatch.setattr("swe_tokenizer.hf.collator.random", types.SimpleNamespace(getrandbits=lambda bits: 0))
    unbroken = run(name, *options)["trainer"].model.state_dict()
    saved_at = (tmp_path / "out/checkpoint-3/model.safetensors").stat().st_mtime
    shutil.copytree(tmp_path / "out/checkpoint-3", tmp_path / "resumed/checkpoint-3")
    resumed = run(name, *options, "--resume", output="resumed")["trainer"].model.state_dict()
    assert (tmp_path / "resumed/checkpoint-3/model.safetensors").stat().st_mtime == saved_at  # not trained again
    torch.testing.assert_close(resumed, unbroken)


def test_a_model_with_another_tokenizer_and_the_users_own_files(run, example, tiny_files, tmp_path):
    """Transfer and pretraining on Shift_JIS text, then a regression head on what that saved."""
    old = SWETokenizer(*tiny_files["v2"], style="bert")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(old), **sizes)).save_pretrained(
        tmp_path / "old"
    )
    old.save_pretrained(tmp_path / "old")
    (tmp_path / "文.txt").write_bytes("今日は雨なので傘を持って行きます。\r\n".encode("cp932") * 50)
    quick = ("--steps", 2, "--max-length", 32)
    run("masked_lm", "--model", tmp_path / "old", "--vocab", "sce", "--train", tmp_path / "文.txt", *quick)

    scored = [record | {"label": str(number % 3 / 2)} for number, record in enumerate(example("samples").pairs())]
    data = write_records(tmp_path / "pairs.jsonl", scored)
    result = run("sentence_pairs", "--model", tmp_path / "out", "--train", data, "--freeze", 1, *quick, output="pairs")
    model = result["trainer"].model
    assert -1 <= result["pearson"] <= 1 and model.config.num_labels == 1
    assert result["trainer"].processing_class.encode(TEXT) == SWETokenizer.from_bundled("sce", style="bert").encode(
        TEXT
    )
    pretrained = transformers.AutoModel.from_pretrained(tmp_path / "out")
    assert torch.equal(model.get_input_embeddings().weight, pretrained.get_input_embeddings().weight)


def test_a_model_with_too_few_embeddings(run, tiny_files, tmp_path):
    config = transformers.GPT2Config(vocab_size=100, n_embd=8, n_layer=1, n_head=1, bos_token_id=1, eos_token_id=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path / "model")
    SWETokenizer(*tiny_files["bundled"]).save_pretrained(tmp_path / "model")
    with pytest.raises(ValueError, match=r"has 100 embeddings, but its tokenizer has \d+ ids.*resize_token_embeddings"):
        run("causal_lm", "--model", tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "record", "cause"),
    [
        ("named_entities", {"text": "山田"}, "no field 'entities'"),
        ("named_entities", {"text": "山田", "entities": [{"span": [1, 3], "type": "人"}]}, "outside the text"),
        ("named_entities", {"text": "山田", "entities": [{"span": [0.0, 1.5], "type": "人"}]}, "whole numbers"),
        ("sentence_pairs", {"sentence1": "あ", "sentence2": None, "label": 0}, "expected some text"),
        *(
            ("sentence_pairs", {"sentence1": "あ", "sentence2": "い", "label": label}, "not a finite number")
            for label in (float("nan"), float("inf"), "NaN")
        ),
        ("chat", {"messages": [{"role": "bot", "content": "はい"}]}, "'bot' is not one of"),
        ("chat", {"messages": [{"role": "user", "content": "ねえ"}]}, "nothing to learn"),
        (
            "question_answering",
            {"context": "東京", "qas": [{"question": "？", "answers": [{"text": "京", "answer_start": 0}]}]},
            "does not start at character 0",
        ),
    ],
)
def test_a_bad_record_is_named(run, tmp_path, name, record, cause):
    with pytest.raises(ValueError, match=f"data.jsonl, line 1: .*{cause}"):
        run(name, "--train", write_records(tmp_path / "data.jsonl", [record]))


def test_an_earlier_output_is_not_replaced(run, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/model.safetensors").write_bytes(b"weights")
    for arguments, remedy in (((), "choose another --output"), (("--resume",), "has no checkpoint")):
        with pytest.raises(SystemExit):
            run("causal_lm", *arguments)
        assert remedy in capsys.readouterr().err


def test_a_missing_extra_is_one_message():
    code = "import runpy, sys; sys.modules['accelerate'] = None; runpy.run_path('causal_lm.py', run_name='__main__')"
    result = subprocess.run([sys.executable, "-c", code], cwd=EXAMPLES, capture_output=True, text=True)
    assert result.stderr == "Error: training needs accelerate: pip install 'swe-tokenizer[finetune]'\n"
