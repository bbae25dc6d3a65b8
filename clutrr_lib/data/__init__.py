"""Puzzles: generating, telling, reading, writing and auditing them."""
