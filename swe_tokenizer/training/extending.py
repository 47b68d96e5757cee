"""A saved tokenizer again, on a vocabulary that extends its own."""

import tempfile
from pathlib import Path

from ..basics.files import StrPath
from ..encoder import SWEEncoder
from ..hf.fast import SWETokenizerFast
from ..hf.tokenizer import SWETokenizer
from ..saved import SavedFolder, layout
from ..saved.folder import vocabulary_files


def save_extended(source: StrPath, saved: SavedFolder, encoder: SWEEncoder, output: StrPath) -> None:
    """Save in `output` the tokenizer of the folder `source`, which holds `saved`, with `encoder` as its vocabulary."""
    name = saved.settings.get("tokenizer_class")
    is_portable = name not in (SWETokenizer.__name__, SWETokenizerFast.__name__) and saved.exported is not None
    tokenizer_class = SWETokenizerFast if name == SWETokenizerFast.__name__ else SWETokenizer
    with tempfile.TemporaryDirectory() as scratch:
        for file_name, content in vocabulary_files(encoder).items():
            Path(scratch, file_name).write_bytes(content)
        files = {"vocab_file": Path(scratch, layout.VOCAB_FILE), "emoji_file": Path(scratch, layout.EMOJI_FILE)}
        tokenizer = tokenizer_class.from_pretrained(source, **files, **encoder.normalization._asdict())
    tokenizer.save_pretrained(output, portable=is_portable)
