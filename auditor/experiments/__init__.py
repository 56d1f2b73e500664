"""Experiments that the auditor runs by itself, to learn whose fault a failure is and what fixes it."""
