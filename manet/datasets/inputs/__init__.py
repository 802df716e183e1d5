"""Inputs turn a sample into the arrays that a model sees."""
