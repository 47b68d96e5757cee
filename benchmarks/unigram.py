"""The sentencepiece models that our vocabularies are compared with. Each is trained once, and then cached."""

import io
import itertools
import math
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import sentencepiece

from swe_tokenizer.basics.files import write_atomically
from swe_tokenizer.corpus import read_texts

sys.path.append(str(Path(__file__).resolve().parent.parent / "vocab/recipe"))
import old_spelling
import packages

SAMPLE_CHARACTERS = 15_000_000
WITH_INDENTS = {"allow_whitespace_only_pieces": True}


def add_arguments(parser):
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("archives", type=Path, metavar="ARCHIVES", help="where vocab/recipe/packages.py downloaded to")
    parser.add_argument("--cache", type=Path, default=Path("build/unigram"), help="[default: build/unigram]")


def sample(sources):
    """Evenly spaced lines of (texts, weight) pairs, with the shares that our trainer would give them."""
    sources = [([line for text in texts for line in text.split("\n") if line], weight) for texts, weight in sources]
    sizes = [sum(map(len, lines)) for lines, _ in sources]
    shares = [weight * math.sqrt(size) for (_, weight), size in zip(sources, sizes, strict=True)]
    taken = []
    for (lines, _), size, share in zip(sources, sizes, shares, strict=True):
        count = min(len(lines), round(len(lines) * (SAMPLE_CHARACTERS * share / sum(shares)) / size))
        taken += [lines[index * len(lines) // count] for index in range(count)]
    return taken


@cache
def mecab():
    import fugashi

    return fugashi.Tagger()


def mecab_words(text):
    """Cut a text at both ends of each of MeCab's words. The whitespace that MeCab would drop stays, between them."""
    cuts = [0]
    for word in mecab()(text):
        start = text.index(word.surface, cuts[-1])
        cuts += [start, start + len(word.surface)]
    return [text[start:end] for start, end in itertools.pairwise([*cuts, len(text)]) if start < end]


class Unigrams:
    """Lossless models, which like ours spend a token on a line end and fall back to bytes."""

    def __init__(self, arguments):
        self.corpus = arguments.data / "corpus/train"
        self.archives = arguments.archives
        self.cache = arguments.cache

    def japanese(self, size):
        """Trained on the text of the folding vocabularies."""
        return self._model(f"japanese-{size}", size, lambda: sample(self._japanese_sources()))

    def general(self, size):
        """Trained on the text of the lossless vocabularies: also on the packages, and on the old spelling."""
        return self._model(f"general-{size}", size, lambda: sample(self._general_sources()), **WITH_INDENTS)

    def bpe(self, size):
        """As `general`, but by byte-pair encoding."""
        options = {"model_type": "bpe", **WITH_INDENTS}
        return self._model(f"bpe-{size}", size, lambda: sample(self._general_sources()), **options)

    def within_words(self, size):
        """As `general`, for text that has been cut by `mecab_words`."""

        def word_counts():
            counts = Counter(word for line in sample(self._general_sources()) for word in mecab_words(line))
            return [f"{word}\t{count}" for word, count in counts.items() if "\t" not in word]

        return self._model(f"mecab-{size}", size, word_counts, input_format="tsv", **WITH_INDENTS)

    def _japanese_sources(self):
        return [(read_texts(path), 1) for path in sorted(self.corpus.iterdir())]

    def _general_sources(self):
        respelt = old_spelling.respell(read_texts(self.corpus / "aozora_modern.jsonl.xz"))
        code = [(packages.read_texts(self.archives, pin), packages.WEIGHT) for pin in packages.pinned("train")]
        return [*self._japanese_sources(), (respelt, old_spelling.WEIGHT), *code]

    def _model(self, name, size, make_lines, **options):
        path = self.cache / f"{name}.model"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            text_file = path.with_suffix(".txt")
            text_file.write_bytes("\n".join(make_lines()).encode())
            model = io.BytesIO()
            sentencepiece.SentencePieceTrainer.train(
                input=str(text_file),
                model_writer=model,
                vocab_size=size,
                byte_fallback=True,
                normalization_rule_name="identity",
                add_dummy_prefix=False,
                remove_extra_whitespaces=False,
                num_threads=1,
                minloglevel=2,
                **options,
            )
            write_atomically(path, model.getvalue())
            text_file.unlink()
        return sentencepiece.SentencePieceProcessor(model_file=str(path))
