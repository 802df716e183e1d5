"""What happens to scores after a test: files, ensembles, comparisons and curves. No torch."""
