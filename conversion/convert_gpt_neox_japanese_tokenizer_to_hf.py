"""Give a GPTNeoXJapanese or GPTSAN model's tokenizer an exact tokenizer.json, keeping its ids and special tokens."""

import argparse
import sys

from swe_tokenizer.corpus import read_texts
from swe_tokenizer.hf.convert import convert_tokenizer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model_name_or_path", required=True, help="the model's folder or Hub id; it is only read")
    parser.add_argument("--output_dir", required=True, help="where to write the tokenizer's files")
    parser.add_argument("--token_strings", choices=("tags", "text"), help="text suits grammar engines and llama.cpp")
    parser.add_argument("--check", nargs="+", metavar="INPUT", help="text on which to check the result as well")
    parser.add_argument("--force", action="store_true", help="replace a tokenizer in the output folder")
    args = parser.parse_args()
    try:
        texts = read_texts(args.check) if args.check else ()
        done = convert_tokenizer(
            args.model_name_or_path, args.output_dir, token_strings=args.token_strings, texts=texts, force=args.force
        )
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"Wrote a tokenizer of {done.size:,} ids to {args.output_dir}")


if __name__ == "__main__":
    main()
