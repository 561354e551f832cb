"""What each call does inside a transaction."""
