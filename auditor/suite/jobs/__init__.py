"""A suite on Hugging Face Jobs. `bundle` is what they are sent, `shard` what they run, and `dispatch` the rest."""
