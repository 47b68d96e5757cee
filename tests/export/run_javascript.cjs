// Run tokenizer.json files under @huggingface/tokenizers. See runtimes.py.
const { Tokenizer } = require("@huggingface/tokenizers");

const results = JSON.parse(require("node:fs").readFileSync(0, "utf8")).map((job) => {
  const tokenizer = new Tokenizer(JSON.parse(job.file), { clean_up_tokenization_spaces: false });
  return {
    ids: job.texts.map((text) => tokenizer.encode(text).ids),
    decoded: job.ids.map((ids) => (ids.length ? tokenizer.decode(ids) : "")),
  };
});
process.stdout.write(JSON.stringify(results));
