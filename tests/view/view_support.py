"""Small tokenizers of other people's kinds, and awkward text."""

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

SENTENCES = ["今日は天気です。", "すももももももももです", "the cat sat on the mat", "慶應のガイドです"]
# Each line would mean something to one of the displays: to HTML, Markdown, Gradio's templates, MathJax or a terminal.
MARKUP = "\n".join(
    [
        '<script>window.ran = 1</script><img src=x onerror="window.ran = 1"></bdi></div>&amp;',
        "# **a** [b](c) `d`",
        "${window.ran = 1} {{value}} $x^2$ \\n",
    ]
)
CONTROLS = "\x1b[2J\x07\x9b\u202eabc\u2066\u2028"


def byte_level():
    """Like GPT-2's. Some of its tokens hold the end of one character and the start of the next."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=275, initial_alphabet=alphabet, special_tokens=["<|endoftext|>"])
    tokenizer.train_from_iterator(SENTENCES, trainer)
    return tokenizer


def byte_fallback():
    """Like Llama 2's, which puts a space before a text and takes it off again."""
    tokens = ["<unk>", "</s>", *(f"<0x{value:02X}>" for value in range(256)), *"▁です今日thecat", "です", "▁t"]
    ids = {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}
    tokenizer = Tokenizer(models.BPE(ids, [("で", "す"), ("▁", "t")], unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    tokenizer.decoder = decoders.Sequence(steps)
    return tokenizer


def word_piece():
    """Like an uncased BERT's, which drops spaces, case and accents."""
    tokens = ["[UNK]", "cafe", "##s", "the", "今", "日", "<"]
    tokenizer = Tokenizer(models.WordPiece({token: id_ for id_, token in enumerate(tokens)}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece(cleanup=False)
    return tokenizer
