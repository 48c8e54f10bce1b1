"""Text files: decoding them in blocks, finding the separator and the header, and cutting cells."""
