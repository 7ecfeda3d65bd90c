"""From readings to a decision: the core, with the policy file, interlocks and words around it."""
