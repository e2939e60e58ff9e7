"""Where the song is: the transport, and the clock sources that move it."""
