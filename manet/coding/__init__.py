"""Who did what when, as a coder or a model has it: intervals in seconds, from and to files."""
