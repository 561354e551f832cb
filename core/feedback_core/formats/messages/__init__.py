"""Reading the messages of each SDK."""
