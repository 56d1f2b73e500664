"""Runs a suite on Hugging Face Jobs. `bundle` packs it, `dispatch` sends it, and `shard` runs inside each Job."""
