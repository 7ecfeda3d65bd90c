"""Evidence for switching over: what the journal shows, and the saving that it can support."""
