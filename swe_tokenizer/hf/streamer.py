"""SWEStreamer: a model's text, each character as soon as it is written."""

from functools import partial
from typing import Any

from transformers import TextIteratorStreamer

from ..basics.stepwise import StepwiseDecoder


class SWEStreamer(TextIteratorStreamer):  # type: ignore[misc]
    """A `TextIteratorStreamer` that holds back nothing but the bytes of an unfinished character.

    transformers' streamers wait for a space, a line end or a kanji, so Japanese comes in bursts: in 4.57 after any
    kana, and in late versions of 5 after any punctuation. This one takes the same arguments, and works with our classes
    and with stock ones, grafted or not. Run `model.generate(**inputs, streamer=streamer)` in a thread and iterate over
    the streamer. Here `put` and `end` are called as `generate` calls them:

    >>> import numpy as np
    >>> from swe_tokenizer import SWETokenizer
    >>> tokenizer = SWETokenizer.from_bundled("swe-lossless-16k")
    >>> streamer = SWEStreamer(tokenizer)
    >>> for id_ in tokenizer.encode("はい、안"):
    ...     streamer.put(np.array([id_]))
    >>> streamer.end()
    >>> list(streamer)
    ['はい、', '', '', '안', '']
    """

    _stream: StepwiseDecoder | None = None  # None before the first ids of each text

    def put(self, value: Any) -> None:
        """Take the prompt, as a batch of one row, or the ids that have just been written."""
        if value.ndim > 1 and len(value) > 1:
            raise ValueError(f"SWEStreamer streams one text, not a batch of {len(value)}; generate them one by one")
        if self._stream is None:
            self._stream = StepwiseDecoder(partial(self.tokenizer.decode, **self.decode_kwargs))
            if self.skip_prompt:
                return
        self.on_finalized_text(self._stream.step(value.reshape(-1).tolist()))

    def end(self) -> None:
        """Give what is left, and get ready for another text."""
        rest = self._stream.release() if self._stream else ""
        self._stream = None
        self.on_finalized_text(rest, stream_end=True)
