"""Backbones: (B, C, T, H, W) clips in, (B, C', T', H', W') features out."""
