"""MIDI ports: the driver, choosing ports by name, keeping them open, and telling feedback from melody."""
