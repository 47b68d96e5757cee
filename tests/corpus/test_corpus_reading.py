import bz2
import codecs
import gzip
import io
import lzma
import os
import shutil
import subprocess
import sys

import pytest
from corpus_support import json_lines, write
from hypothesis import given
from hypothesis import strategies as st

from support import require_module
from swe_tokenizer.corpus.read import blocks, read_lines, read_texts, streams

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = "今日は日曜焼き肉定食をたべる。\n\n  表示ソフト ｶﾞｲﾄﾞ 1,200円 (tax)\n"
RECORDS = ["今日は晴れ。\n明日は雨。", "", "表ソ\\ ｶﾞｲﾄﾞ"]
COMPRESSORS = {"gz": gzip.compress, "xz": lzma.compress, "zst": zstd.compress, "bz2": bz2.compress}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp932", "euc_jp", "iso2022_jp_ext"]


def read(path, content, **options):
    return list(read_texts(write(path, content), **options))


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_and_line_end_gives_the_clean_text(tmp_path, encoding, end):
    assert read(tmp_path / "文書.TXT", TEXT.replace("\n", end).encode(encoding)) == [TEXT]
    records = f"\n{json_lines(RECORDS)} \n\n".replace("\n", end)
    assert read(tmp_path / "記録.JSONL", records.encode(encoding)) == RECORDS


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("chunk", [1, 2, 7])
def test_characters_and_line_ends_may_straddle_reads(tmp_path, monkeypatch, encoding, chunk):
    monkeypatch.setattr(streams, "CHUNK", chunk)
    text = "Title of it\n" + TEXT
    assert read(tmp_path / "a.txt", text.replace("\n", "\r\n").encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp", "iso2022_jp_ext"])
def test_japanese_after_megabytes_of_ascii(tmp_path, encoding):
    text = "ascii only\n" * 200_000 + TEXT
    assert read(tmp_path / "a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("①の髙橋さんは㈱です", "cp932"),
        ("こんにちは", "euc_jp"),
        ("コーヒー\nテーブル\n", "cp932"),
        ("和室は何畳ですか?", "cp932"),
        ("ひらがなだけのおはなしです。\n", "cp932"),
        ("\x1b[31mERROR\x1b[0m 接続に失敗", "cp932"),
        ("\x1b[31mERROR\x1b[0m 接続に失敗", "euc_jp"),
        ("\x1b[31mred\x1b(B\x1b[m", "ascii"),
        ("MZ世代の意識を調べた。", "cp932"),
        ("BMW and ID3\x1b[0m", "ascii"),
        ("ID3タグ", "utf-8"),
        ("A0B0C0", "ascii"),
        ("café 안녕 \x1b[31mred\x1b(B \u2028\x85\x0c", "utf-8"),
    ],
)
def test_short_files(tmp_path, text, encoding):
    assert read(tmp_path / "a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize("bad", [b"\xad\xfe", b"\xad!", b"\xad", b"\xae\xa1"])
def test_what_windows_does_not_add_to_euc_jp_is_refused(tmp_path, bad):
    with pytest.raises(ValueError, match=r"line 4: this is not valid euc_jp"):
        read(tmp_path / "a.txt", TEXT.encode("euc_jp") + bad, encoding="euc_jp")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("이 파일은 한국어로 쓴 글이다. 오늘은 날씨가 좋아서 친구와 함께 공원에 가기로 했다.\n", "cp949"),
        ("这是一个中文的文件。今天天气很好，我们一起去公园，他说他在北京有一个大家庭。\n", "gbk"),
    ],
)
def test_korean_and_chinese_are_refused_though_they_are_valid_euc_jp(tmp_path, text, encoding):
    assert text.encode(encoding).decode("euc_jis_2004")
    with pytest.raises(ValueError, match=r"line 1: .*--encoding"):
        read(tmp_path / "a.txt", text.encode(encoding))


def test_the_wave_dash_follows_the_option(tmp_path):
    assert read(tmp_path / "a.txt", (TEXT + "〜").encode("shift_jis")) == [TEXT + "～"]
    assert read(tmp_path / "a.txt", (TEXT + "〜").encode("shift_jis"), encoding="shift_jis") == [TEXT + "〜"]


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp", "iso2022_jp_ext"])
@pytest.mark.parametrize("line", ["日本語の文章。" * 20_000, "日本語の文章。\n" * 20_000], ids=["one line", "many"])
def test_the_sample_does_not_end_inside_a_character(tmp_path, monkeypatch, line, encoding):
    monkeypatch.setattr(streams, "CHUNK", 10_001)
    text = f"あa{line}"
    assert read(tmp_path / "a.txt", text.encode(encoding)) == [text]
    pipe_in(monkeypatch, text.encode(encoding))
    assert list(read_lines("-")) == text.splitlines()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ﾃﾞｰﾀ\n", "cp932"),
        ("안녕하세요 반갑습니다\n", "euc_kr"),
        ("今天天气很好，我们去公园。\n", "gbk"),
        ("今天天氣很好，我們去公園。\n", "big5"),
        ("Привет, как дела\n", "cp1251"),
        ("it’s John’s\n", "cp1252"),
        ("résumés naïves\n", "latin-1"),
        ("東京都千代田区\n大阪府大阪市\n", "cp932"),
        ("100円200円300円", "cp932"),
        ("吉田 翔太\n加藤 学", "euc_jp"),
        ("ｽﾎﾟｰﾂ ﾆｭｰｽ\n", "euc_jp"),
        ("ｽﾎﾟｰﾂ ﾆｭｰｽ\n", "cp932"),
        ("ｽﾀｯﾌ", "cp932"),
        ("齋藤 嶺 ｻｲﾄｳ", "cp932"),
        ("①の件", "iso2022_jp_2004"),
        ("It’s the team’s last game.", "cp1252"),
        ("東京", "iso2022_jp_ext"),
        ("①の件", "euc_jis_2004"),
    ],
)
def test_a_file_without_kana_in_a_japanese_encoding_needs_the_option(tmp_path, text, encoding):
    with pytest.raises(ValueError, match=r"a\.txt, line 1: .*give --encoding\. Likely values are \w+.*cp1252"):
        read(tmp_path / "a.txt", text.encode(encoding))
    assert read(tmp_path / "a.txt", text.encode(encoding), encoding=encoding) == [text]


def test_a_folder_may_mix_encodings_and_nothing_is_said(tmp_path, caplog):
    for name, encoding in zip("abcde", ["utf-8", "cp932", "iso2022_jp_ext", "utf-16", "euc_jp"], strict=True):
        write(tmp_path / f"{name}.txt", TEXT.encode(encoding))
    assert (list(read_texts(tmp_path)), caplog.text) == ([TEXT] * 5, "")


def test_damaged_utf8_is_not_taken_for_shift_jis(tmp_path):
    data = "あい".encode() + b"\xb1"
    assert "ゅ" in data.decode("cp932")
    with pytest.raises(ValueError, match="line 1: this is not valid utf-8"):
        read(tmp_path / "a.txt", data)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_obeyed_where_it_is_valid_utf8_by_chance(tmp_path, encoding):
    data = "山田太郎".encode("utf-16-le")
    assert not data.decode().isascii()
    assert read(tmp_path / "a.txt", data, encoding=encoding) == [data.decode(encoding)]


def test_binary_data_is_not_taken_for_utf16(tmp_path):
    ids = b"".join(number.to_bytes(2, "little") for number in range(300, 32000, 37))
    assert max(character for character in ids.decode("utf-16-le") if character <= "ん") >= "ぬ"
    with pytest.raises(ValueError, match="binary data"):
        read(tmp_path / "a.txt", ids)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["こんにちは", "\u3000\u3000\u3000一五\u3000馬車\n"])
def test_utf16_without_a_mark_and_with_little_else_to_show_needs_the_option(tmp_path, text, encoding):
    with pytest.raises(ValueError, match=r"a\.txt, line 1: .*--encoding"):
        read(tmp_path / "a.txt", text.encode(encoding))
    with pytest.raises(ValueError, match=r"a\.txt, line 1: .*such as utf-16-le"):
        read(tmp_path / "a.txt", text.encode(encoding) + b"\0\xdca\0", encoding="utf-16")
    assert read(tmp_path / "a.txt", text.encode(encoding), encoding=encoding) == [text]


def test_the_option_is_obeyed_where_the_kana_say_otherwise(tmp_path):
    data = "こんにちは".encode("euc_jp")
    assert read(tmp_path / "a.txt", data, encoding="cp1252") == [data.decode("cp1252")]


@pytest.mark.parametrize("name", ["no-such", "base64", "idna", "a\0"])
def test_unknown_encoding(tmp_path, name):
    with pytest.raises(ValueError, match="unknown encoding"):
        read(tmp_path / "a.txt", TEXT, encoding=name)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compression_is_told_by_content_and_members_are_joined(tmp_path, monkeypatch, suffix):
    compress = COMPRESSORS[suffix]
    data = compress(json_lines(RECORDS).encode("cp932")) + bytes(4) + compress(json_lines(["続き"]).encode("cp932"))
    pipe_in(monkeypatch, data)
    assert list(read_texts("-")) == [*RECORDS, "続き"]
    for name in (f"a.jsonl.{suffix.upper()}", "a.jsonl", "data"):
        assert read(tmp_path / name, data) == [*RECORDS, "続き"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_an_archive_cut_anywhere_is_refused(tmp_path, suffix):
    data = COMPRESSORS[suffix](json_lines(RECORDS).encode())
    for size in range(10, len(data)):
        with pytest.raises(ValueError, match=rf"a\.jsonl\.{suffix}, line \d: the \w+ data is truncated"):
            read(tmp_path / f"a.jsonl.{suffix}", data[:size])
    with pytest.raises(ValueError, match=r"line 4: the \w+ data is damaged"):
        read(tmp_path / f"a.jsonl.{suffix}", data + b"a second member, damaged")


GOOD = json_lines(["これは正しい行です"]).encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", r"a\.txt: it is empty"),
        ("a.txt", codecs.BOM_UTF8, "it is empty"),
        ("a.txt.gz", gzip.compress(b""), "it is empty"),
        ("a.jsonl", b"\n \n", "it is empty"),
        ("a.parquet", b"", "it is empty"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "line 1: this is binary data"),
        ("a.txt", b"one\ntwo\0\n", "line 2: a NUL byte"),
        ("a.txt", TEXT.encode() + TEXT.encode("cp932"), "line 4: this is not valid utf-8"),
        ("a.txt", TEXT.encode()[:20], "line 1: this is not valid utf-8"),
        ("a.txt", TEXT.encode("cp932") * 2000 + b"\x81 \n", "line 6001: this is not valid cp932"),
        ("a.txt", (TEXT * 2000).encode("utf-16") + b"\0\xdca\0", "line 6001: this is not valid utf-16"),
        ("a.txt", (TEXT * 2000).encode("iso2022_jp_ext") + b"\x1b$B)!", "line 6001: this is not valid iso2022"),
        ("a.txt", TEXT.encode("utf-16") + b"\0", "line 4: this is not valid utf-16"),
        ("a.jsonl", GOOD + b'\n{"text": "cut', "line 3: broken JSON at column 10"),
        ("a.jsonl", GOOD + b'{"text":\n"a"}\n', "line 2: broken JSON"),
        ("a.jsonl", GOOD.strip() + GOOD, "line 1: broken JSON"),
        ("a.jsonl", GOOD + b'{"body": "a"}', "line 2: no field 'text'; choose one with --field: 'body'"),
        ("a.jsonl", GOOD + b'{"text": null}', "line 2: field 'text' is null"),
        ("a.jsonl", GOOD + b'{"text": ' + b"9" * 5000 + b"}", "line 2: field 'text' is a number"),
        ("a.jsonl", GOOD + b'"text"', "line 2: this is not a JSON object"),
        ("a.jsonl", GOOD + b'{"text": "\\ud83d"}', r"line 2: .*lone surrogate '\\ud83d'"),
        ("a.jsonl", GOOD + b'{"a":' + b"[" * 200_000, "line 2: the JSON is nested too deeply"),
        ("data", b'{"body": "a"}', "line 1: no field 'text'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_file_the_line_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(tmp_path / name, content)
    assert str(caught.value).startswith(str(tmp_path / name))


def test_the_limit_is_exact(tmp_path):
    longest = "a" * blocks.MAX_DOCUMENT_SIZE
    assert "".join(read(tmp_path / "a.txt", f"b\n{longest}\nc")) == f"b\n{longest}\nc"
    with pytest.raises(ValueError, match="line 2: this is past the limit of 16 MiB"):
        read(tmp_path / "a.txt", f"b\n{longest}a\nc")


def test_what_python_and_cat_write_is_accepted(tmp_path):
    content = '{"text": "あ", "score": NaN}\n\ufeff{"text": "\\u3044\\ud83d\\ude00\u2028"}\n\x1a'
    assert read(tmp_path / "a.jsonl", content) == ["あ", "い😀\u2028"]


@pytest.mark.parametrize("field", ["本文", "body text", "class", ""])
def test_any_field_name(tmp_path, field):
    assert read(tmp_path / "a.jsonl", json_lines(RECORDS, field), field=field) == RECORDS


def test_a_huge_text_comes_in_whole_lines(tmp_path):
    text = TEXT * 60_000
    parts = read(tmp_path / "a.txt", text.replace("\n", "\r"))
    assert "".join(parts) == text
    assert len(parts) > 1
    assert all(part.endswith("\n") for part in parts)


@given(
    st.lists(st.text('あ漢a \t"\\\n\r😀\u2028', max_size=400), min_size=1, max_size=12), st.sampled_from(ENCODINGS[:3])
)
def test_records_survive_any_cut(tmp_path, small_blocks, texts, encoding):
    assert read(tmp_path / "a.jsonl", json_lines(texts).encode(encoding)) == texts


def test_a_folder_is_read_in_name_order_and_says_what_it_leaves_out(tmp_path, caplog):
    for name in ["b.txt", "a/z.TXT", "あ.txt", "B.text", ".hidden.txt", "a/._z.txt", ".git/x.txt", "info.json"]:
        write(tmp_path / name, name)
    write(tmp_path / "c4.json.gz", gzip.compress(json_lines(["c4"]).encode()))
    assert list(read_texts([tmp_path])) == ["B.text", "a/z.TXT", "b.txt", "c4", "あ.txt"]
    assert "left out 1 other file(s)" in caplog.text
    assert "info.json" in caplog.text


def test_missing_and_empty_sources(tmp_path):
    with pytest.raises(ValueError, match=r"gone\\x1b\[2J: No such file"):
        next(read_texts([write(tmp_path / "in" / "wiki_00", "a"), tmp_path / "gone\x1b[2J"]))
    with pytest.raises(ValueError, match=r"has no \.txt, \.jsonl or \.parquet file.*wiki_00, give --input-format"):
        next(read_texts(tmp_path / "in"))
    with pytest.raises(ValueError, match="no input"):
        next(read_texts([]))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_in_shift_jis(tmp_path):
    path = write(tmp_path / os.fsdecode("表.txt".encode("cp932")), TEXT)
    assert list(read_texts(tmp_path)) == [TEXT]
    with pytest.raises(ValueError, match=r"\\x95\\\.txt: it is empty"):
        read(path, "")


def parquet_bytes(columns, **options):
    pa, pq = require_module("pyarrow"), require_module("pyarrow.parquet")
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, **options)
    return buffer.getvalue()


def test_parquet(tmp_path, monkeypatch, small_blocks):
    pa = require_module("pyarrow")
    texts = RECORDS * 50
    for column in (texts, pa.array(texts, pa.large_string()), pa.array(texts).dictionary_encode()):
        data = parquet_bytes({"id": range(150), "本文": column}, row_group_size=40)
        assert read(tmp_path / "a.PARQUET", data, field="本文") == texts
    assert read(tmp_path / "a.parquet.gz", gzip.compress(data), field="本文") == texts
    pipe_in(monkeypatch, data)
    assert list(read_texts("-", field="本文")) == texts


def test_bad_parquet(tmp_path):
    for data, message in [
        (parquet_bytes({"text": ["a", None]}), "row 2: the text is null"),
        (parquet_bytes({"text": [b"a", b"\xff"]}), "row 2: the text is not UTF-8"),
        (parquet_bytes({"body": ["a"]}), "no column 'text'; choose one with --field: body"),
        (parquet_bytes({"text": [1]}), "holds int64, not text"),
        (parquet_bytes({"text": ["a"]})[:-9], "not a whole Parquet file"),
        (b"plain text", "not a whole Parquet file"),
    ]:
        with pytest.raises(ValueError, match=rf"a\.parquet.*{message}"):
            read(tmp_path / "a.parquet", data)


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        ("あ\r\n\nい\u2028う\x0c\rえ".encode(), ["あ", "", "い\u2028う\x0c", "え"]),
        (TEXT.encode("utf-16"), TEXT.splitlines()),
        (b"", []),
        (b"\n", [""]),
        (b'{"typed": 1}\n', ['{"typed": 1}']),
        (json_lines(RECORDS).encode(), RECORDS),
    ],
)
def test_lines_of_standard_input(monkeypatch, data, lines):
    pipe_in(monkeypatch, data)
    assert list(read_lines("-")) == lines


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_lines_are_given_while_the_pipe_is_open_and_nothing_heavy_is_imported(encoding):
    script = (
        "import sys; from swe_tokenizer.corpus.read import read_lines\n"
        "for line in read_lines('-'): print(ascii(line), flush=True)\n"
        "print({'numpy', 'pyarrow', 'transformers', 'tqdm', *sys.argv[1:]} & set(sys.modules))"
    )
    guard = "import faulthandler; faulthandler.dump_traceback_later(60, exit=True)\n"
    with subprocess.Popen(
        [sys.executable, "-c", guard + script, "charset_normalizer" * (encoding == "utf-8")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as child:
        for line in ["a", "", "こんにちは", "東京"]:
            child.stdin.write(f"{line}\n".encode(encoding))
            child.stdin.flush()
            assert child.stdout.readline().decode().strip() == ascii(line)
        assert child.communicate()[0].strip() == b"set()"


@pytest.mark.parametrize("given", ["cp932", "euc-jp", "cp1252"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(text, "utf-8") for text in ("人工知能", "Café", "第1章 東京の夜", "猫")],
        ("今日は晴れ", "utf-16"),
    ],
)
def test_a_bom_or_plain_utf8_overrules_the_option(tmp_path, given, text, encoding):
    assert read(tmp_path / "a.txt", text.encode(encoding), encoding=given) == [text]


@pytest.mark.parametrize("line", ["試合の最後が縺れた。", "････", "諠", "ｱｲ･ｱｲｳ･ｴｵｶ"])
def test_shift_jis_that_resembles_another_encoding(tmp_path, line):
    assert read(tmp_path / "a.txt", line.encode("cp932"), encoding="cp932") == [line]
    assert read(tmp_path / "a.txt", (TEXT + line).encode("cp932")) == [TEXT + line]


def test_what_is_valid_utf8_is_read_as_that(tmp_path):
    assert read(tmp_path / "a.txt", (TEXT + "雍州").encode("euc_jp")) == [TEXT + "雍州"]
    for text in ("© 2020", "α = 1", "həˈləʊ", "nǐ"):
        assert read(tmp_path / "a.txt", text.encode()) == [text]


def test_a_final_ctrl_z_is_dropped(tmp_path):
    assert read(tmp_path / "a.txt", TEXT.encode("cp932") * 2 + b"\x1a") == [TEXT * 2]


def test_json_lines_named_as_text_needs_the_option(tmp_path):
    with pytest.raises(ValueError, match=r"a\.txt: it is named as text but starts as JSON; give --input-format"):
        read(tmp_path / "a.txt", GOOD)
    assert read(tmp_path / "a.txt", GOOD, input_format="text") == [GOOD.decode()]
    assert read(tmp_path / "a.txt", GOOD, input_format="jsonl") == read(tmp_path / "a.jsonl", GOOD)
    with pytest.raises(ValueError, match="no field 'bdy'"):
        list(read_lines(write(tmp_path / "records", GOOD), field="bdy"))


def test_an_empty_file_in_a_folder_is_passed_over_and_an_overlap_is_told(tmp_path, caplog):
    write(tmp_path / "a.txt", "")
    named = write(tmp_path / "b.txt", "あ")
    assert list(read_texts(tmp_path)) == list(read_lines(tmp_path)) == ["あ"]
    assert not caplog.text
    assert list(read_texts([tmp_path, named])) == ["あ", "あ"]
    assert "1 file(s) will be read more than once" in caplog.text


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_an_archive_of_files_is_named_as_that(tmp_path, format):
    write(tmp_path / "in" / "a.txt", TEXT)
    with pytest.raises(ValueError, match="zip or tar archive; unpack it"):
        list(read_texts(shutil.make_archive(tmp_path / "packed", format, tmp_path / "in")))
