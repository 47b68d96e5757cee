"""The rule sets that exist, and which of them a vocabulary file calls for."""

from .folding import ExtendedRules, FoldingRules
from .lossless import LosslessRules
from .published import GPTNeoXRules, GPTSANRules, V1Rules, V2Rules
from .rule_set import Entries, RuleSet

V1, V2, FOLDING = V1Rules(), V2Rules(), FoldingRules()
EXTENDED, LOSSLESS = ExtendedRules(), LosslessRules()

# Tokenizer classes of transformers whose departures from the V2 rules can be asked for by name.
GPT_NEOX_JAPANESE, GPTSAN_JAPANESE = "gpt_neox_japanese", "gptsan_japanese"
COMPATS = {GPT_NEOX_JAPANESE: GPTNeoXRules(), GPTSAN_JAPANESE: GPTSANRules()}

_ENTRY_PREFIX = "<|swe:"  # our own rule sets are each named by an entry that starts so
_BY_ENTRY = {
    rule_set.entry: rule_set for rule_set in (FOLDING, EXTENDED, LOSSLESS)
}  # of two in one file, the later counts


def choose_rules(file: Entries, compat: str | None) -> RuleSet:
    """Return the rule set of a file. Of `file`, only the entries are ready."""
    if compat is not None and compat not in tuple(COMPATS):
        raise ValueError(f"compat must be None, {' or '.join(map(repr, COMPATS))}, not {compat!r}")
    tags = {entry.partition(",")[0].rstrip(" \t"): id_ for id_, entry in enumerate(file.entries) if entry[0] == "<"}
    for tag, id_ in tags.items():
        if tag.startswith(_ENTRY_PREFIX) and tag.endswith("|>") and tag not in _BY_ENTRY:
            known = ", ".join(_BY_ENTRY)
            file.fail(id_, f"unknown rules version {tag!r:.60}; upgrade swe-tokenizer, which knows {known}")
    named = [rule_set for entry, rule_set in _BY_ENTRY.items() if entry in tags]
    chosen = named[-1] if named else V2 if "<KIGOU>" in tags else V1
    if compat and chosen is not V2:
        raise ValueError(f"{file.source}: compat={compat!r} is for V2 vocabularies, and this one is {chosen.name}")
    return COMPATS[compat] if compat else chosen
