"""Git: objects, the one transaction, history and remote sources."""
