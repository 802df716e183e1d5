"""People's coding of who did what when, from CSV, ELAN and BORIS. Times are in seconds."""
