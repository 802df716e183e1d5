"""Whole models, as the runner sees them."""
