"""A checkpoint and a recording in; scores over time, bouts and tables out."""
