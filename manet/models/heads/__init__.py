"""Heads: one per task. Each pools `features`, then `classify`s them."""
