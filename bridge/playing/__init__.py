"""Listening and playing in time. Everything here is handed the time, and does no I/O."""
