"""Joints and tracks, in NumPy alone."""
