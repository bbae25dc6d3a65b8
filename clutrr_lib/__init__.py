"""CLUTRR: generate family puzzles, train models on them and study the results."""
