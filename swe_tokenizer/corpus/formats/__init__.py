"""The files that hold ids: shards, the three kinds of corpus, and the manifest beside each."""
