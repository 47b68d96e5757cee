"""From a corpus to a vocabulary: count, choose, write."""

import math
import operator
from collections.abc import Iterable, Mapping
from numbers import Real

from tqdm import tqdm

from ..basics.checks import check_text
from ..basics.files import StrPath
from ..encoder import SWEEncoder, check_encoder
from ..matcher.building import normalization_rewrites
from ..matcher.rewriting import Rewriter
from ..rules.edits import Draft
from ..vocabulary.normalization import NO_NORMALIZATION, Normalization, checked_normalization
from . import controls
from .counting import Source, combine
from .output import check_output, write_output
from .plans import LOSSLESS_STANDARD_FROM, STANDARD_FROM, FoldingExtensionPlan, FoldingPlan, LosslessPlan, Plan
from .segments import KANA

CANNOT_EXTEND = (
    "cannot be extended: it follows the original author's rules, under which an appended piece would lose to the "
    "older ones. Extend a bundled vocabulary such as swe-32k or swe-lossless-32k, or one that you trained, and move "
    "your model to it with transfer_embeddings; or add a few words with the tokenizer's add_tokens"
)


def train_vocabulary(
    corpus: Iterable[str] | Mapping[str, Source],
    size: int = 32000,
    *,
    lossless: bool = False,
    extend: SWEEncoder | None = None,
    control_tokens: Iterable[str] = (),
    weights: Mapping[str, float] | None = None,
    single_characters: bool = False,
    fold_width: bool | None = None,
    fold_variants: bool | None = None,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = True,
) -> SWEEncoder:
    """Train a vocabulary of exactly `size` entries, so that the words of your own text take few tokens.

    The result is its encoder. The same input gives the same entries.

    >>> base = SWEEncoder.bundled("swe-8k")
    >>> notes = ["心筋梗塞の既往", "急性の心筋梗塞"]
    >>> medical = train_vocabulary(notes, len(base) + 5, extend=base, control_tokens=["<|turn|>"], progress=False)
    >>> len(base.encode("心筋梗塞")) > len(medical.encode("心筋梗塞")) == 1
    True
    >>> medical.encode("<|turn|>")
    [8000]

    - `corpus`: texts, which are read once, or a mapping from names to several sources. A source is texts, or a
      mapping from words to their counts. Its share of the result follows the square root of its size.
    - `lossless`: follow the lossless rules, under which every text decodes to itself. The default is the folding
      rules, which fold variants and emoji.
    - `extend`: keep this encoder's entries, ids and family of rules, and add more after them. `size` counts them all.
    - `control_tokens`: names such as "<|im_start|>" or "[TOOL]", each of which gets an entry. In a new vocabulary the
      first eight take the reserved ids, 7 to 14. In an extended one they follow the old entries.
    - `weights`: multiplies the shares of the named sources. The default is 1, and 0 leaves a source out.
    - `single_characters`: make no piece longer than one character.
    - `fold_width`, `fold_variants`: train for a tokenizer with these settings, by default those of `extend`. The
      encoder has them. A vocabulary file holds no settings, so give them again when you load it.
    - `output`: a folder to write vocab.txt in, or a .txt file. Under the folding rules emoji.json goes beside it.
      An existing vocabulary is replaced only with `force`, and any other text never.
    - `progress`: show progress on standard error.

    Raises ValueError for a corpus that is empty or, unless extending, has no kana; for a size that is too small or
    that the corpus cannot fill; and for a published vocabulary as `extend`. A variant folds only if its standard
    form gets an entry; otherwise both are kept, as bytes.
    """
    sources = _named_sources(corpus)
    shares = _checked_weights(weights or {}, sources)
    if not hasattr(size, "__index__"):
        raise TypeError(f"size must be a whole number of entries, not {size!r:.60}")
    names = controls.checked_names(control_tokens)
    if extend is None:
        plan_class = LosslessPlan if lossless else FoldingPlan
        plan: Plan = plan_class(operator.index(size), control_tokens=names, single_characters=single_characters)
        _check_new_size(plan, lossless=lossless)
    else:
        extension = _extension_plan(extend, lossless=lossless)
        plan = extension(operator.index(size), extend, control_tokens=names, single_characters=single_characters)
        _check_extended_size(plan, extend)
    if output is not None:
        check_output(output, plan.emoji, force=force)
    inherited = extend.normalization if extend else NO_NORMALIZATION
    normalization = checked_normalization(
        fold_width=inherited.fold_width if fold_width is None else fold_width,
        fold_variants=inherited.fold_variants if fold_variants is None else fold_variants,
    )
    if normalization.settings:
        sources = {name: _normalized(source, normalization) for name, source in sources.items()}

    with tqdm(desc="Counting", unit=" characters", unit_scale=True, disable=not progress) as bar:
        counts = combine(shares, lambda name: plan.reader.count(name, sources[name], bar.update))
    if extend is None and not any(map(KANA.match, counts.characters)):
        raise ValueError(
            "the corpus has no Japanese: not one hiragana or katakana was found. Give it Japanese text, "
            "and check that the right field is read in the right encoding"
        )
    candidates = plan.candidates(counts)
    _check_can_fill(plan, len(candidates))
    with tqdm(desc="Choosing", total=candidates.steps, unit=" steps", disable=not progress) as bar:
        encoder = plan.encoder(candidates.choose(plan.free_entries, bar.update))

    if output is not None:
        check_output(output, plan.emoji, force=force)  # again, because training takes minutes
        write_output(output, encoder)
    return encoder.with_normalization(normalization)


def _normalized(source: Source, normalization: Normalization) -> Source:
    rewriter = Rewriter(normalization_rewrites(normalization))

    def normalize(text: str) -> str:
        check_text(text)
        return rewriter.map_characters(Draft(text)).text

    if not isinstance(source, Mapping):
        return map(normalize, source)
    counts: dict[str, int] = {}
    for word, count in source.items():
        counts[normalize(word)] = counts.get(normalize(word), 0) + count
    return counts


def _check_new_size(plan: Plan, *, lossless: bool) -> None:
    if plan.free_entries < 0:
        raise ValueError(
            f"a size of {plan.size} is too small: control tokens, bytes, ASCII, kana and common symbols need "
            f"{plan.size - plan.free_entries} entries. Ask for at least that, or at least "
            f"{LOSSLESS_STANDARD_FROM if lossless else STANDARD_FROM} to keep all the Jōyō kanji"
        )


def _extension_plan(base: SWEEncoder, *, lossless: bool) -> type[LosslessPlan | FoldingExtensionPlan]:
    check_encoder(base)
    source, rules = base.vocabulary.source, base.vocabulary.rules
    if not rules.can_be_extended:
        raise ValueError(f"{source} {CANNOT_EXTEND}")
    if lossless and rules.loses_text:
        raise ValueError(
            f"{source} is not lossless, and extending keeps a vocabulary's rules. Leave out --lossless "
            "(lossless=True), or extend a lossless vocabulary such as swe-lossless-32k"
        )
    return LosslessPlan if rules.is_closed_under_prefixes else FoldingExtensionPlan


def _check_extended_size(plan: Plan, base: SWEEncoder) -> None:
    if plan.free_entries < 1:
        raise ValueError(
            f"a size of {plan.size} is too small: the size counts the {len(base)} entries that the vocabulary has "
            f"already. Ask for at least {len(plan.first_entries) + 1}, such as {len(base) + 1000} for 1000 new entries"
        )


def _check_can_fill(plan: Plan, available: int) -> None:
    if available >= plan.free_entries:
        return
    if plan.old_pieces and not available:
        raise ValueError("the corpus offers no piece that the vocabulary lacks; give it more text of your field")
    largest = plan.size - plan.free_entries + available
    raise ValueError(
        f"the corpus cannot fill {plan.size} entries; give it more text, or ask for a size of at most {largest}"
    )


def _named_sources(corpus: Iterable[str] | Mapping[str, Source]) -> dict[str, Source]:
    sources: dict[str, Source] = dict(corpus) if isinstance(corpus, Mapping) else {"the corpus": corpus}
    if not sources:
        raise ValueError("the corpus is empty; give it at least one source of Japanese text")
    for name, source in sources.items():
        if isinstance(source, Real):
            raise TypeError('words with their counts are one source, which needs a name: pass {"words": counts}')
        if isinstance(source, str | bytes) or not isinstance(source, Iterable):
            raise TypeError(
                f"{name} must be an iterable of texts, not the one {type(source).__name__} {source!r:.60}; "
                "put a text in a list, and read files with swe_tokenizer.corpus.read_texts"
            )
    return sources


def _checked_weights(weights: Mapping[str, float], sources: Mapping[str, Source]) -> dict[str, float]:
    for name, weight in weights.items():
        if name not in sources:
            raise ValueError(f"a weight is given for {name!r}, but the sources are {', '.join(map(repr, sources))}")
        if not isinstance(weight, Real) or not 0 <= weight < math.inf:
            raise ValueError(f"the weight of {name!r} must be a finite number from 0 up, not {weight!r:.60}")
    checked = {name: float(weights.get(name, 1)) for name in sources}
    if not any(checked.values()):
        raise ValueError("every source has the weight 0; give at least one a positive weight")
    return checked
