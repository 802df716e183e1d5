"""Reading tables, and writing files without losing anybody's work."""
