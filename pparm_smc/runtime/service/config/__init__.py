"""What an operator sets up: the party's folder, its key, the cards and the policy."""
