"""Vocabulary and emoji files as people really have them, and the errors for those that cannot be used."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading

import pytest

from support import TINY_EMOJI, make_encoder, published_files, tiny_rows, write_tiny_files
from swe_tokenizer import SWEEncoder
from swe_tokenizer.basics import files
from swe_tokenizer.saved import load_encoder
from swe_tokenizer.vocabulary import catalog

ENTRIES = tiny_rows()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data + b"\n",
        lambda data: data + b"\r\n\r\n \n",
    ],
    ids=["bom", "crlf", "cr", "final line end", "blank lines"],
)
def test_saved_another_way(tmp_path, change):
    paths = write_tiny_files(tmp_path)
    for path in paths:
        path.write_bytes(change(path.read_bytes()))
    assert SWEEncoder.from_files(*paths).checksum == make_encoder(ENTRIES).checksum


def test_any_locale(tiny_files):
    script = "import sys, swe_tokenizer as s; print(s.SWEEncoder.from_files(*sys.argv[1:]).checksum)"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script, *tiny_files["v2"]], env=environment, text=True)
    assert output.strip() == make_encoder(ENTRIES).checksum


def test_only_line_ends_end_an_entry():
    encoder = make_encoder(["\u2028", "\x85", "\x1c", "\u3000", *ENTRIES])
    assert encoder.encode("\u2028\x85\x1c") == [0, 1, 2]


def text_of(entries):
    return "\n".join(entries).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: no entries"),
        (b"a\n" + "あ".encode("cp932"), "line 2: byte 0x82 is not UTF-8"),
        ("\n".join(ENTRIES).encode("utf-16"), "line 1: .*UTF-16"),
        ("\n".join(ENTRIES).encode("utf-16-le"), "line 1: .*UTF-16"),
        (text_of(["あ", "", *ENTRIES]), "line 2: an empty entry"),
        (text_of(["あ", "い", "う,,え", *ENTRIES]), "line 3: an empty spelling"),
        (text_of(["あ", "い," + "う" * 65, *ENTRIES]), "line 2: .*65 characters.*limit of 64"),
        (text_of(entry for entry in ENTRIES if entry != "<|byte7|>"), r"line \d+: .*byte tags missing: <\|byte7\|>"),
        (text_of(entry for entry in ENTRIES if entry != "<SP>"), r"line \d+: .*missing: <SP>"),
        (json.dumps(TINY_EMOJI).encode(), "line 1: .*swapped"),
        (text_of(["<|swe:9|>", *ENTRIES]), "line 1: unknown rules version.*upgrade"),
        (text_of(["あ", *tiny_rows("bundled")]), "line 1: 'あ' stands on line"),
        (text_of(["本日,本曰", *tiny_rows("bundled")]), "line 1: .*only single characters"),
        (text_of(["應援", *tiny_rows("bundled")]), "line 1: .*never match"),
        (text_of(["\x01,①", *tiny_rows("bundled")]), "line 1: .*ASCII"),
        (text_of(["あ[", *tiny_rows("bundled")]), r"line 1: .*swallow the start of \[PAD\]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_vocabulary(tmp_path, content, message):
    vocab_file, emoji_file = write_tiny_files(tmp_path)
    vocab_file.write_bytes(content)
    with pytest.raises(ValueError, match=r"vocab\.txt, " + message):
        SWEEncoder.from_files(vocab_file, emoji_file)


def emoji_file_with(keys, classes=None):
    return json.dumps({"emoji": keys, "emoji_inv": TINY_EMOJI["emoji_inv"] | (classes or {})}, indent=1).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n"emoji": {,', "line 2: not JSON"),
        (text_of(ENTRIES), "line 1: .*swapped"),
        (b"[]", "line 1: found a list"),
        (b"[" * 100_000, "line 1: .*nested"),
        (b'{"emoji": {}}', 'line 1: "emoji_inv" is missing'),
        (emoji_file_with({"😀": "<|emoji1|>", "😁": "<|emoji9|>"}), r"line 4: .*<\|emoji9\|>"),
        (
            emoji_file_with({"😁": "<|emoji9|>"}, {"<|emoji9|>": "😁"}),
            r"line 3: the class <\|emoji9\|> has no entry in .*vocab\.txt",
        ),
        (emoji_file_with({"😁": ["<|emoji1|>"]}), "line 3: .*class"),
        (emoji_file_with({"": "<|emoji1|>"}), "line 3: .*1 to 64"),
        (emoji_file_with({"^" * 65: "<|emoji1|>"}), "line 3: .*1 to 64"),
        (emoji_file_with({"\ud83d": "<|emoji1|>"}), "line 3: .*surrogate"),
        (emoji_file_with({}, {"<SP>": "x"}), r"line \d: .*no emoji class"),
        (emoji_file_with({"a\nb": "<|emoji1|>"}), "line 3: .*line end"),
        (emoji_file_with({"應": "<|emoji1|>"}), "line 3: .*ordinary character"),
        (emoji_file_with({"(ｶ)": "<|emoji1|>", "(カ)": "<|emoji2|>"}), "line 4: .*another class"),
        (emoji_file_with({":[": "<|emoji1|>"}), "line 3: .*control token"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_emoji_file(tmp_path, content, message):
    vocab_file, emoji_file = write_tiny_files(tmp_path, "bundled")
    emoji_file.write_bytes(content)
    with pytest.raises(ValueError, match=r"emoji\.json, " + message):
        SWEEncoder.from_files(vocab_file, emoji_file)


def test_missing_folder_and_oversized_files(tmp_path):
    vocab_file, emoji_file = write_tiny_files(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"absent\.json: no such emoji file"):
        SWEEncoder.from_files(vocab_file, tmp_path / "absent.json")
    with pytest.raises(OSError, match="folder"):
        SWEEncoder.from_files(tmp_path, emoji_file)
    with pytest.raises(TypeError, match="path, not int"):
        SWEEncoder.from_files(0, emoji_file)
    os.truncate(vocab_file, files.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match=r"vocab\.txt: .*64 MiB"):
        SWEEncoder.from_files(vocab_file, emoji_file)


def test_what_vocab_means(tmp_path):
    vocab_file, emoji_file = write_tiny_files(tmp_path)
    assert load_encoder(tmp_path).checksum == load_encoder(vocab_file).checksum == make_encoder(ENTRIES).checksum
    emoji_file.rename(tmp_path / "other.json")
    assert load_encoder(vocab_file, tmp_path / "other.json").checksum == make_encoder(ENTRIES).checksum
    with pytest.raises(FileNotFoundError, match="--emoji"):
        load_encoder(vocab_file)
    with pytest.raises(FileNotFoundError, match=r"swe-33k: no such vocabulary.*swe-32k"):
        load_encoder("swe-33k")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with tiny files in place of the author's. Yields name -> content, and the paths asked for."""
    served = dict(
        zip(("ja-swe8k.txt", "emoji.json"), (path.read_bytes() for path in write_tiny_files(tmp_path)), strict=True)
    )
    for name, content in served.items():
        monkeypatch.setitem(catalog._FILES, name, (catalog._FILES[name][0], hashlib.sha256(content).hexdigest()))
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            content = served.get(self.path.rpartition("/")[2])
            self.send_response(200 if content else 404)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        monkeypatch.setenv("SWE_TOKENIZER_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SWE_TOKENIZER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served, asked
        server.shutdown()


def test_published_is_fetched_once_and_again_if_damaged(mirror, tmp_path):
    _, asked = mirror
    assert (
        SWEEncoder.published("ja-swe8k").checksum == load_encoder("ja-swe8k").checksum == make_encoder(ENTRIES).checksum
    )
    assert len(asked) == 2
    assert asked[0].startswith("/tanreinama/Japanese-BPEEncoder_V2/c477d8b8b1")
    (tmp_path / "cache/ja-swe8k.txt").write_bytes(b"damaged")
    assert len(SWEEncoder.published("ja-swe8k")) == len(ENTRIES)


@pytest.mark.parametrize(("content", "message"), [(b"altered", "SHA-256"), (None, "could not be fetched")])
def test_failed_fetch_says_where_to_put_the_file(mirror, tmp_path, content, message):
    mirror[0]["ja-swe8k.txt"] = content
    with pytest.raises(OSError, match=message) as raised:
        SWEEncoder.published("ja-swe8k")
    assert str(tmp_path / "cache" / "ja-swe8k.txt") in str(raised.value)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("name", catalog.PUBLISHED)
def test_pinned_checksums_are_those_of_the_published_files(name):
    for path in published_files(name):
        assert hashlib.sha256(path.read_bytes()).hexdigest() == catalog._FILES[path.name][1]


def test_stray_spaces_are_reported_at_their_line():
    with pytest.warns(UserWarning, match="line 2: '慶, 𢙎' has a stray space"):
        make_encoder(["慶応", "慶, 𢙎", *ENTRIES])
    with pytest.raises(ValueError, match=r"line 7: '<\|swe:1\|> ' has a space"):
        make_encoder([entry + " " * (entry == "<|swe:1|>") for entry in tiny_rows("bundled")])
