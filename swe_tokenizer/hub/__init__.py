"""Publishing a tokenizer and its card on the Hugging Face Hub."""
