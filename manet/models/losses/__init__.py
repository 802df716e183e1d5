"""Losses. Labels are (B, classes) floats from 0 to 1, NaN where a label is absent."""
