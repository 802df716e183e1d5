"""A recording: its files, its people and its clock."""
