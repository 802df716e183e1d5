"""Backbones: (B, 3, T, H, W) clips in, (B, C, T', H', W') features out."""
