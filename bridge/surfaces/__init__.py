"""The ways to steer the bridge. Each only translates to commands and from snapshots."""
