"""One module for each command, with the function that the command line calls."""
