"""From recordings to who did what when: poses, teaching, timelines, exports and the report."""
