"""The page in the browser. Its server has a process of its own, so that no page can delay a note."""
