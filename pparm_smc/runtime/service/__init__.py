"""A party as a long-running service, with its own key, policy and audit log."""
