"""The sampler, for the speakers and for WAV files."""
