"""Encoders: (B, T, 18, 3) normalised joints in, (B, C, 1, 1, 1) features out."""
