"""Steering from the terminal."""
