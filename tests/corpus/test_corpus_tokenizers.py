"""A corpus has the ids of the tokenizer that the model will use."""

import json
import pickle
from importlib.metadata import version

import pytest
from click.testing import CliRunner
from corpus_support import contents, json_lines, sample_texts, stored_ids, write
from hypothesis import given, settings
from hypothesis import strategies as st

from support import make_encoder, require_module, tiny_rows, write_tiny_files
from swe_tokenizer.added.encoding import TextEncoder, TextOptions
from swe_tokenizer.added.table import AddedTokens
from swe_tokenizer.cli import group
from swe_tokenizer.corpus import encode_corpus, jobs, merge_shards, read_corpus
from swe_tokenizer.corpus.cuts import cuts_for
from swe_tokenizer.corpus.read.blocks import Block
from swe_tokenizer.corpus.tokenizer import CorpusTokenizer
from swe_tokenizer.saved import SavedFolder

transformers = require_module("transformers")
from swe_tokenizer import SWETokenizer, SWETokenizerFast  # noqa: E402

TEXTS = [f"<|im_start|>{text}<|turn|>ABC 新語<|im_end|>{text}" for text in sample_texts(60, words=10)] + ["", "新語"]


def command(*arguments):
    return CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)


def ids_of(tokenizer, texts, **options):
    end = tokenizer.convert_tokens_to_ids("<|endoftext|>")
    options = {"add_special_tokens": False, "split_special_tokens": True} | options
    return [[*tokenizer.encode(text, **options), end] for text in texts]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(tmp_path_factory.mktemp("source") / "a.jsonl", json_lines(TEXTS))


@pytest.fixture(scope="module", params=["folding", "lossless"])
def folder(request, tmp_path_factory, source):
    """A tokenizer that was trained with a control token, and saved with added ones."""
    folder = tmp_path_factory.mktemp("tokenizer")
    is_lossless = request.param == "lossless"
    arguments = ["train", source, "-o", folder / "trained", "--size=900", "--control-token=<|im_start|>", "-q"]
    assert command(*arguments, *["--lossless"] * is_lossless).exit_code == 0
    options = {} if is_lossless else {"do_clean_text": True, "do_lower_case": True, "style": "bert"}
    tokenizer = SWETokenizer.from_pretrained(folder / "trained", **options)
    tokenizer.add_tokens(["<|turn|>", "新語"])  # the second has an entry already
    tokenizer.add_special_tokens({"eos_token": "<|im_end|>"})
    tokenizer.save_pretrained(folder / "saved")
    return folder / "saved"


@pytest.fixture(scope="module")
def tokenizer(folder):
    return SWETokenizer.from_pretrained(folder)


@pytest.mark.parametrize("typed", [False, True], ids=["as text", "--control-tokens"])
@pytest.mark.parametrize("workers", [1, 2])
def test_each_document_has_the_tokenizers_ids(tmp_path, small_blocks, source, folder, tokenizer, workers, typed):
    arguments = ["encode", source, "-o", tmp_path / "a.bin", "--vocab", folder, "--workers", workers, "-q"]
    result = command(*arguments, *["--control-tokens"] * typed)
    assert (result.exit_code, result.stderr) == (0, "")
    stored = stored_ids(tmp_path / "a.bin", tokenizer)
    assert stored == ids_of(tokenizer, TEXTS, split_special_tokens=not typed)
    assert {7, 900, 901} & set(stored[0]) == ({7, 900, 901} if typed else {900})


def test_a_resumed_run_has_them_too(tmp_path, small_blocks, monkeypatch, source, folder, tokenizer):
    done, write_job = [], jobs.JobEncoder.write

    def interrupting_once(self, job, *arguments):
        done.append(job.number)
        if done == [0, 1, 2]:
            raise KeyboardInterrupt
        write_job(self, job, *arguments)

    monkeypatch.setattr(jobs.JobEncoder, "write", interrupting_once)
    arguments = ["encode", source, "-o", tmp_path / "a.bin", "--control-tokens", "--workers=1", "--vocab"]
    assert command(*arguments, folder).exit_code == 130
    assert "the vocabulary" in command(*arguments, folder / "vocab.txt").stderr.partition("cannot resume")[2]
    assert command(*arguments, folder).exit_code == 0
    assert done[:4] == [0, 1, 2, 2]
    assert stored_ids(tmp_path / "a.bin") == ids_of(tokenizer, TEXTS, split_special_tokens=False)


@pytest.mark.parametrize("tokenizer_class", [SWETokenizer, SWETokenizerFast])
def test_a_class_gives_the_bytes_of_its_folder(tmp_path, source, folder, tokenizer_class):
    tokenizer = tokenizer_class.from_pretrained(folder)
    command("encode", source, "-o", tmp_path / "command" / "a.bin", "--vocab", folder, "--dropout=0.3", "--seed=4")
    encode_corpus(source, tmp_path / "call" / "a.bin", tokenizer, dropout=0.3, seed=4)
    assert contents(tmp_path / "call") == contents(tmp_path / "command")
    assert stored_ids(tmp_path / "call" / "a.bin") == ids_of(tokenizer, TEXTS, dropout=0.3, seed=4)


def test_cleaning_can_be_switched_off(tmp_path, source, folder, tokenizer):
    command("encode", source, "-o", tmp_path / "a.bin", "--vocab", folder, "--no-clean")
    assert stored_ids(tmp_path / "a.bin") == ids_of(tokenizer, TEXTS, do_clean_text=False)


def test_decode_needs_the_same_tokenizer(tmp_path, source, folder, tokenizer):
    manifest = encode_corpus(source, tmp_path / "a.bin", tokenizer)
    assert (manifest["version"], manifest["vocabulary"]["size"]) == (2, 902)
    lines = command("decode", tmp_path / "a.bin", "--json", "--vocab", folder).stdout.split("\n")[:-1]
    assert [json.loads(line)["text"] for line in lines] == [tokenizer.decode(i[:-1]) for i in ids_of(tokenizer, TEXTS)]
    assert "other added tokens" in command("decode", tmp_path / "a.bin", "--vocab", folder / "vocab.txt").stderr
    other = SWETokenizer.from_pretrained(folder)
    other.add_tokens([transformers.AddedToken("新語", lstrip=True)])
    with pytest.raises(ValueError, match="other added tokens"):
        read_corpus(tmp_path / "a.bin", other)


def test_evaluate_counts_the_tokenizers_ids(source, folder, tokenizer):
    result = command("evaluate", source, "--vocab", folder, "--json")
    count = sum(len(tokenizer.encode(text, add_special_tokens=False)) for text in TEXTS)
    assert (json.loads(result.stdout)["tokens"], result.stderr) == (count, "")


def test_a_file_that_is_taken_for_a_vocabulary_is_named_for_what_it_is(tmp_path, source, folder):
    for file, kind in [
        (folder / "tokenizer.json", "a Hugging Face tokenizer's JSON file"),
        (folder / "tokenizer_config.json", "a Hugging Face tokenizer's JSON file"),
        (write(tmp_path / "vocab.json", '\ufeff{\r\n  "a": 0}'), "a JSON file"),
        (write(tmp_path / "a.gguf", b"GGUF\3\0\0\0"), "a GGUF file"),
        (write(tmp_path / "spiece.model", b"\n\x0e\n\5<unk>\x15\0"), "a sentencepiece model"),
    ]:
        said = command("encode", source, "-o", tmp_path / "a.bin", "--vocab", file).stderr
        assert f"{file} is {kind}, not an SWE vocabulary" in said
        assert f"give that folder, such as {file.parent}" in said


def test_a_corpus_of_the_bare_vocabulary_opens_with_the_folder(tmp_path, source, folder, tokenizer):
    assert encode_corpus(source, tmp_path / "a.bin", tokenizer.swe_encoder)["version"] == 1
    with_folder, bare = (command("decode", tmp_path / "a.bin", "--vocab", v) for v in (folder, folder / "vocab.txt"))
    assert with_folder.stdout == bare.stdout != ""


@pytest.mark.skipif(version("transformers") < "5", reason="datatrove installs beside transformers 5 only")
def test_the_datatrove_step_follows(tmp_path, tokenizer):
    require_module("datatrove")
    from datatrove.data import Document

    from swe_tokenizer.corpus.datatrove import SWEShardWriter

    step = pickle.loads(pickle.dumps(SWEShardWriter(str(tmp_path / "shards"), tokenizer)))
    step.run([Document(text, "id") for text in TEXTS])
    assert merge_shards(tmp_path / "shards", tmp_path / "a.bin")["version"] == 2
    assert stored_ids(tmp_path / "a.bin", tokenizer) == ids_of(tokenizer, TEXTS)


@pytest.mark.parametrize("rule_set", ["v2", "bundled", "lossless"])
def test_a_folder_with_nothing_added_gives_the_bytes_of_its_vocabulary(tmp_path, source, rule_set):
    files = write_tiny_files(tmp_path / "files", rule_set)
    SWETokenizer(*files, add_bos_token=True).save_pretrained(tmp_path / "saved")
    command("encode", source, "-o", tmp_path / "folder" / "a.bin", "--vocab", tmp_path / "saved")
    command("encode", source, "-o", tmp_path / "file" / "a.bin", "--vocab", files[0])
    assert contents(tmp_path / "folder") == contents(tmp_path / "file")


def test_added_tokens_widen_the_ids(tmp_path):
    rows = tiny_rows()
    filler = [chr(0x5000 + n // 300) + chr(0x6000 + n % 300) for n in range((1 << 16) - len(rows))]
    encoder, source = make_encoder(filler + rows), write(tmp_path / "a.txt", "<|turn|>")
    assert encode_corpus(source, tmp_path / "a.bin", encoder)["dtype"] == "uint16"
    saved = SavedFolder(encoder, {"added_tokens_decoder": {1 << 16: "<|turn|>"}})
    assert encode_corpus(source, tmp_path / "a.bin", saved)["dtype"] == "int32"
    assert stored_ids(tmp_path / "a.bin", saved) == [[1 << 16, (1 << 16) - 1]]


def test_another_kind_of_tokenizer_is_refused(tmp_path, source, tokenizer):
    with pytest.raises(TypeError, match=r"not Tokenizer; use .*AutoTokenizer\.from_pretrained"):
        encode_corpus(source, tmp_path / "a.bin", tokenizer.backend_tokenizer)


def test_a_tokenizer_whose_backend_was_changed_is_refused(tmp_path, source, folder):
    tokenizer = SWETokenizerFast.from_pretrained(folder)
    tokenizer.backend_tokenizer.normalizer = require_module("tokenizers").normalizers.NFKC()
    with pytest.raises(ValueError, match="cannot follow the change"):
        encode_corpus(source, tmp_path / "a.bin", tokenizer)
    assert not contents(tmp_path)


ENCODERS = {rule_set: make_encoder(tiny_rows(rule_set)) for rule_set in ("bundled", "lossless")}
PARTS = st.sampled_from(["\n", "\n", "\n    ", " ", "\u3000", "a", "T", " THE", "。", "今日", "[PAD]", "<|turn|>"])
FLAGS = st.fixed_dictionaries(dict.fromkeys(["lstrip", "rstrip", "single_word", "special"], st.booleans()))


@pytest.mark.parametrize("rule_set", ["bundled", "lossless"])
@settings(max_examples=150)
@given(
    tokens=st.dictionaries(st.lists(PARTS, min_size=1, max_size=3).map("".join), FLAGS, max_size=2),
    text=st.lists(PARTS, min_size=20, max_size=60).map("".join),
    lowercase=st.booleans(),
)
def test_a_large_text_is_cut_only_where_no_id_changes(rule_set, tokens, text, lowercase):
    added = AddedTokens(ENCODERS[rule_set])
    for content, flags in tokens.items():
        added.add({"content": content, **flags})
    lines = text.encode().splitlines(keepends=True)
    blocks = [Block("a.txt", "text", line, 1, last=number == len(lines)) for number, line in enumerate(lines, 1)]
    parts = [part.data.decode() for part in cuts_for(CorpusTokenizer(added, lowercases=lowercase)).moved(blocks)]
    options = TextOptions(clean=False, lowercase=lowercase, dropout=0, seed=0, split_special_tokens=False)
    assert TextEncoder(added, options).split(parts).ids == TextEncoder(added, options).split([text]).ids


def test_blocks_of_one_line_are_not_held_back_for_ever():
    added = AddedTokens(make_encoder(tiny_rows("bundled")))
    added.add("<|turn|>")
    line = "今日は\n".encode()
    blocks = [Block("a.txt", "text", line, number, last=number == 4) for number in range(1, 5)]
    assert [part.data for part in cuts_for(CorpusTokenizer(added)).moved(blocks)] == [b"", line, line, line * 2]


def test_a_large_file_keeps_a_token_that_spans_lines(tmp_path, small_blocks, folder):
    tokenizer = SWETokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["。\n\n話者"])
    text = "話者 今日は晴れ。\n\n話者 雨\n" * 400
    encode_corpus(write(tmp_path / "a.txt", text), tmp_path / "a.bin", tokenizer, workers=2)
    assert stored_ids(tmp_path / "a.bin") == ids_of(tokenizer, [text])
