"""Pixels only: decoding, person tubes and their cache."""
