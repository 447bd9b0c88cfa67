"""Stop lists and stemmers, by the English name of their language."""

from pathlib import Path

import Stemmer

_STOP_LISTS = {file.stem: file for file in Path(__file__).with_name("stop_lists").glob("*.txt")}

STOP_WORD_LANGUAGES = sorted(_STOP_LISTS)
STEMMERS = Stemmer.algorithms()
LANGUAGES = sorted({*STOP_WORD_LANGUAGES, *STEMMERS})


def load_stop_words(language: str) -> frozenset[str]:
    """Return the stop words of `language`, or an empty set if it has no stop list."""
    file = _STOP_LISTS.get("english" if language == "porter" else language)
    return frozenset(file.read_text(encoding="utf-8").split() if file else ())
