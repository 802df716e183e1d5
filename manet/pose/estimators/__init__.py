"""From pixels to joints."""
