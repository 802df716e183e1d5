"""From scores to metrics, intervals and files of results. Nothing here imports torch."""
