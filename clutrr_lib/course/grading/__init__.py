"""Marking students' notebooks. It needs nbgrader, which is an optional extra."""
