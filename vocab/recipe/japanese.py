"""The Japanese sources that both families are trained on, and their weights."""

import re
from pathlib import Path

import wordfreq

# The corpus leans to old literature, manuals and statutes. These move it towards the text that people encode.
WEIGHTS = {
    "aozora_modern": 1.0,
    "chat_realpersona": 1.5,
    "dialogue_asdc": 0.5,
    "dialogue_jmrd": 1.5,
    "docs_cpprefjp": 0.5,
    "docs_jsprimer": 0.5,
    "docs_python": 0.5,
    "docs_rails": 0.5,
    "docs_react": 0.5,
    "everyday_jcm": 1.0,
    "exams_jmmlu": 1.0,
    "game_cataclysm_dda": 0.5,
    "ict_white_papers": 0.75,
    "laws": 0.5,
    "qa_jcommonsenseqa": 1.0,
    "quiz_aio": 1.5,
    "reviews_quasi": 1.5,
    "tatoeba": 1.0,
    "wikinews": 2.0,
    "wikipedia_countries": 1.5,
    "wikipedia_jaquad": 2.0,
    "wikipedia_kyoto": 0.75,
    "wikipedia_leads": 2.0,
    "wordfreq": 1.0,
}


# wordfreq lower-cases letters, zeroes digits and breaks kaomoji into accents, so only these of its words are taken.
WEB_WORD = re.compile("[々ぁ-ゖゝゞァ-ヺー-ヾ\u3400-\u9fff]+|[\u2010-\u2bff]")


def web_words() -> dict[str, int]:
    """wordfreq's Japanese words and symbols, as counts in a hundred million words."""
    frequencies = wordfreq.get_frequency_dict("ja", "large")
    return {word: round(frequency * 10**8) for word, frequency in frequencies.items() if WEB_WORD.fullmatch(word)}


def corpus_files(folder: Path) -> dict[str, Path]:
    return {name: folder / f"{name}.jsonl.xz" for name in WEIGHTS if name != "wordfreq"}
