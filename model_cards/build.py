"""Write the card of each bundled vocabulary: python model_cards/build.py"""

from pathlib import Path

from swe_tokenizer import SWETokenizer
from swe_tokenizer.basics.files import write_atomically
from swe_tokenizer.hub.cards import make_card
from swe_tokenizer.vocabulary import catalog

if __name__ == "__main__":
    for name in catalog.BUNDLED:
        write_atomically(Path(__file__).with_name(f"{name}.md"), make_card(SWETokenizer.from_bundled(name)))
