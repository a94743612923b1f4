"""From files as people have them to columns of text, and from those to a competition."""
