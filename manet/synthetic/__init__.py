"""Generated data for the demo and the tests. Nothing here is a recording of a person."""
