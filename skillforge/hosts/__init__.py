"""The agents that load the library: connecting them, their links, and what their hooks do."""
