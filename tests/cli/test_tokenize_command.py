import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from tokenizers import Tokenizer, decoders, models, normalizers

from support import make_encoder, tiny_rows, write_tiny_files
from swe_tokenizer.cli import group
from swe_tokenizer.view import compare

ENCODER = make_encoder(tiny_rows())


def ids_of(text, **options):
    return " ".join(map(str, ENCODER.encode(text, **options)))


@pytest.fixture
def command(tiny_files):
    return [sys.executable, "-m", "swe_tokenizer", "tokenize", "--vocab", str(tiny_files["v2"][0])]


@pytest.fixture
def run(command):
    return lambda *arguments, **options: CliRunner().invoke(group, [*command[3:], *arguments], **options)


def test_pieces_and_ids(run):
    assert run("今日は é").stdout == f"今日 は <SP> <0xC3> <0xA9>\n{ids_of('今日は é')}\n"


def test_a_line_of_ids_for_each_argument_or_line(run):
    expected = f"{ids_of('今日')}\n\n{ids_of('あ い')}\n"
    assert run("--ids", "今日", "", "あ い").stdout == expected
    assert run("--ids", input="今日\r\n\r\nあ い".encode()).stdout == expected
    assert run("--ids", "--encoding", "cp932", input="今日\n\nあ い\n".encode("cp932")).stdout == expected


def test_options_reach_the_encoder(run):
    text = "今日は天気です1円<|endoftext|>"
    result = run("--ids", "--clean", "--dropout", "0.5", "--seed", "3", "--split-special-tokens", text)
    assert result.stdout == ids_of(text, clean=True, dropout=0.5, seed=3, split_special_tokens=True) + "\n"


def test_a_saved_folder_keeps_its_added_tokens_and_cleaning(tiny_files, tmp_path):
    from swe_tokenizer import SWETokenizer

    tok, text = SWETokenizer(*tiny_files["v2"], style="bert", do_clean_text=True), "新語[MASK]1円"
    tok.add_tokens(["新語"])
    tok.save_pretrained(tmp_path)
    ids = CliRunner().invoke(group, ["tokenize", "--ids", "--vocab", str(tmp_path), text]).stdout.split()
    assert list(map(int, ids)) == tok.encode(text, add_special_tokens=False)
    among_others = CliRunner().invoke(group, ["tokenize", "--ids", "--vocab", str(tmp_path), "--vocab", "sce", text])
    assert among_others.stdout.startswith(f"{tmp_path}\t{' '.join(ids)}\n")
    assert CliRunner().invoke(group, ["decode", "--vocab", str(tmp_path), *ids]).stdout == "新語[MASK]<PRICE>\n"


def test_json_is_one_safe_line(run):
    text = "今日\x1b\x9b\u2028"
    output = run("--json", text).stdout
    assert output[:-1].isprintable()
    record = json.loads(output)
    assert (record["text"], record["ids"], record["tokens"][0], record["offsets"][0]) == (
        text,
        ENCODER.encode(text),
        "今日",
        [0, 2],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vocab", "absent\x1b[2J", "あ"], r"absent\x1b[2J: no such vocabulary"),
        (["--dropout", "2", "あ"], "from 0 to 1"),
        (["--ids", "--json", "あ"], "choose one"),
        (["--ids", "--html", "page.html", "あ"], "choose one"),
        (["--html", "absent/page.html", "あ"], "no folder absent"),
        (["--vocab", "absent.json", "あ"], "absent.json"),
        (["--file", "absent.txt"], "absent.txt"),
        (["\udc82\udca0"], "not UTF-8"),
    ],
)
def test_errors_are_one_message(run, arguments, message):
    result = run(*arguments)
    assert isinstance(result.exception, SystemExit)
    assert (result.exit_code > 0, result.stdout, message in result.stderr) == (True, "", True)


@pytest.mark.parametrize("name", group.list_commands(None))
def test_every_command_has_help(name):
    result = CliRunner().invoke(group, [name, "--help"])
    assert (result.exit_code, "--help" in result.stdout) == (0, True)


def test_ascii_locale(command):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([*command, "今日は"], env=environment).decode().startswith("今日 は")


def test_closed_pipe_is_quiet(command, tmp_path):
    (tmp_path / "long.txt").write_bytes("今日は\n".encode() * 100_000)
    with subprocess.Popen(
        [*command, "-f", tmp_path / "long.txt"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colour_on_a_terminal(command, no_colour):
    ours, theirs = os.openpty()
    subprocess.run([*command, "今日は"], stdout=theirs, env=os.environ | {"NO_COLOR": no_colour}, check=True)
    output = os.read(ours, 1000).decode()
    os.close(ours)
    os.close(theirs)
    assert ("\x1b[36m今日" in output) == (not no_colour)


@pytest.mark.parametrize(
    ("more", "heavy"),
    [([], {b"numpy", b"transformers", b"tokenizers"}), (["--vocab", "sce"], {b"transformers", b"tokenizers"})],
)
def test_no_heavy_imports(command, more, heavy):
    imported = subprocess.run(
        [command[0], "-X", "importtime", *command[1:], *more, "あ"], capture_output=True, check=True
    ).stderr
    assert b"swe_tokenizer.encoder" in imported
    assert not heavy & set(imported.split())


@pytest.fixture
def other(tmp_path, monkeypatch):
    """Someone else's tokenizer, which puts text in lower case."""
    tokenizer = Tokenizer(models.BPE({"今": 0, "日": 1, "a": 2, "今日": 3}, [("今", "日")]))
    tokenizer.normalizer, tokenizer.decoder = normalizers.Lowercase(), decoders.Fuse()
    monkeypatch.chdir(tmp_path)
    tokenizer.save("other.json")
    return ["--vocab", "other.json"]


def test_several_tokenizers(run, command, other):
    assert run(*other, "今日A").stdout.splitlines() == [
        f"{command[-1]}: 2 tokens, 1.50 characters per token",
        "  今日 A",
        f"  {ids_of('今日A')}",
        "other.json: 2 tokens, 1.50 characters per token",
        "  今日 A",
        "  3 2",
        "  Decoding changes A→a",
    ]
    assert run(*other, "--ids", "今日A").stdout == f"{command[-1]}\t{ids_of('今日A')}\nother.json\t3 2\n"
    records = map(json.loads, run(*other, "--json", "今日A").stdout.splitlines())
    assert [(each["vocabulary"], each["tokens"]) for each in records] == [
        (command[-1], ["今日", "A"]),
        ("other.json", ["今日", "a"]),
    ]


def test_one_other_tokenizer_gives_data_in_the_form_of_ours(other):
    assert CliRunner().invoke(group, ["tokenize", *other, "--ids", "今日A", ""]).stdout == "3 2\n\n"
    record = json.loads(CliRunner().invoke(group, ["tokenize", *other, "--json", "今日A"]).stdout)
    assert record == {"text": "今日A", "tokens": ["今日", "a"], "ids": [3, 2], "offsets": [[0, 2], [2, 3]]}


def test_options_reach_ours_among_others(run, other):
    text = "今日は天気です1円<|endoftext|>"
    with pytest.warns(UserWarning, match="do not apply to other.json"):
        result = run(*other, "--ids", "--clean", "--dropout", "0.5", "--seed", "3", "--split-special-tokens", text)
    ours = result.stdout.splitlines()[0].split("\t")[1]
    assert ours == ids_of(text, clean=True, dropout=0.5, seed=3, split_special_tokens=True)


@pytest.mark.parametrize("are_several", [False, True])
def test_html(run, command, other, tmp_path, are_several):
    result = run(*other * are_several, "--html", "page.html", input="今日\r\n慶應\r\n".encode())
    assert (result.exit_code, result.stdout) == (0, "")
    names = [command[-1], "other.json"][: 1 + are_several]
    assert (tmp_path / "page.html").read_bytes().decode() == compare("今日\n慶應", names).to_html()


@pytest.fixture
def inputs(other, tmp_path):
    """The working folder holds inputs of every kind. Calling the result reads them all."""
    write_tiny_files(tmp_path / "vocabulary")
    (tmp_path / "texts/inner").mkdir(parents=True)
    (tmp_path / "texts/inner/a.txt").write_bytes("今日\n".encode())
    (tmp_path / "text.html").write_bytes("<p>今日</p>\n".encode())
    (tmp_path / "table.json").write_bytes((tmp_path / "vocabulary/emoji.json").read_bytes())
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "--html text.html --file text.html",
        "--html texts/../text.html --file texts --file ./text.html",
        "--html texts/inner/a.txt --file texts",
        "--html vocabulary/vocab.txt --vocab vocabulary/vocab.txt あ",
        "--html vocabulary/emoji.json --vocab vocabulary/vocab.txt あ",
        "--html vocabulary/vocab.txt --vocab vocabulary あ",
        "--html table.json --vocab vocabulary/vocab.txt --emoji table.json あ",
        "--html other.json --vocab sce --vocab other.json あ",
    ],
)
def test_html_never_replaces_an_input(inputs, arguments):
    before = inputs()
    result = CliRunner().invoke(group, ["tokenize", *arguments.split()])
    assert (result.exit_code, "is also an input" in result.stderr) == (1, True)
    assert inputs() == before


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("make_link", [os.link, os.symlink])
@pytest.mark.parametrize(("output", "given"), [("link", "text.html"), ("text.html", "link")])
def test_html_never_replaces_a_link_to_an_input(run, inputs, make_link, output, given):
    make_link("text.html", "link")
    before = inputs()
    assert "is also an input" in run("--html", output, "--file", given).stderr
    assert inputs() == before


@pytest.mark.skipif(sys.platform == "win32", reason="standard input has no path there")
def test_html_never_replaces_standard_input(command, inputs):
    before = inputs()
    with open("text.html", "rb") as text:
        result = subprocess.run([*command, "--html", "text.html"], stdin=text, capture_output=True)
    assert b"is also an input" in result.stderr
    assert inputs() == before


def test_html_replaces_an_earlier_page_beside_the_inputs(run, inputs, tmp_path):
    (tmp_path / "texts/page.html").write_bytes(b"earlier")
    assert run("--html", "texts/page.html", "--file", "texts").exit_code == 0
    assert "今日" in (tmp_path / "texts/page.html").read_text("utf-8")
