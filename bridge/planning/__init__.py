"""Running the model on jobs, in a process of its own."""
