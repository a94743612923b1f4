"""What is made of scores: top-k lists, sets under F1, or a probability for each pair."""
