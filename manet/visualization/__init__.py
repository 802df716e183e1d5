"""Plots, contact sheets, thumbnails, the overlay and the report."""
