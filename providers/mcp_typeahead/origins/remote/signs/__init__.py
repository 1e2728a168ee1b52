"""What a reply says beside its rows: that there is more, or that something went wrong.

Every API has its own names for these, so a name is judged by the words in it.
"""
