"""Readers turn a data set's tables into samples. None of them imports torch."""
