"""The server, the two commands, the demo and the simulation."""
