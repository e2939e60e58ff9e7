"""Steering over OSC."""
