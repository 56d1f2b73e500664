"""Asks a model about stored runs. It cites what it claims, its edits are tried, and no score ever changes."""
