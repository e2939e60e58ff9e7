"""One dispatcher for the commands of every surface, and one snapshot for them to show."""
