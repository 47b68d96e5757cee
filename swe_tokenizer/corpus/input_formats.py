"""The names of the formats that the reader takes. A command can list them without loading the reader."""

INPUT_FORMATS = ("text", "lines", "jsonl", "json", "csv", "tsv", "parquet", "arrow")
