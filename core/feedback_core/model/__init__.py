"""What feedback and conversations are, and the rules that change them. Nothing here does I/O."""
