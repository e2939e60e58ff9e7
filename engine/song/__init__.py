"""The song that files, Python and the bridge share: its versions, edits, history, file and notes."""
