"""Takes, songs and arrangements on disk."""
