"""Convert an SWE vocabulary and its emoji file into a Hugging Face tokenizer folder with an exact tokenizer.json."""

import argparse
import sys

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf.convert import convert_tokenizer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vocab_file", required=True, help="a vocabulary under the V1, V2, folding or lossless rules")
    parser.add_argument("--emoji_file", help="by default, emoji.json beside the vocabulary")
    parser.add_argument("--output_dir", required=True, help="where to write the tokenizer's files")
    parser.add_argument("--style", choices=("gpt2", "bert"), default="gpt2", help="bert adds [CLS] and [SEP]")
    parser.add_argument("--do_clean_text", action="store_true", help="replace URLs, dates, prices and the like by tags")
    parser.add_argument("--target", choices=("rust", "js"), default="rust", help="js also runs in JavaScript")
    parser.add_argument("--token_strings", choices=("tags", "text"), help="text suits grammar engines and llama.cpp")
    parser.add_argument("--check", nargs="+", metavar="INPUT", help="text on which to check the result as well")
    parser.add_argument("--force", action="store_true", help="replace a tokenizer in the output folder")
    args = parser.parse_args()
    try:
        done = convert_tokenizer(
            args.vocab_file,
            args.output_dir,
            emoji=args.emoji_file,
            style=args.style,
            clean=args.do_clean_text,
            target=args.target,
            token_strings=args.token_strings,
            texts=read_texts(args.check) if args.check else (),
            force=args.force,
        )
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"Wrote a tokenizer of {done.size:,} ids to {args.output_dir}")


if __name__ == "__main__":
    main()
