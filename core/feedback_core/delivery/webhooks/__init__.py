"""Posting items to webhooks once they have been left alone.

`alerts` finds what is due, `payload` words it, `receiver` makes the request, and `sender` joins them.
"""
