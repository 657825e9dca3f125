"""Checks the `ingot` tool against NumPy on graph files that carry their own cases.

A graph file is Python syntax, so its reference is the file itself, run on NumPy and SciPy in 64 bits.
`directives` describes the notation.
"""
