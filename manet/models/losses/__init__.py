"""Losses. Labels are (B, classes) floats, NaN where a label is absent."""
