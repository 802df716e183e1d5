"""The server behind the page when it edits. The page itself is in visualization/page/."""
