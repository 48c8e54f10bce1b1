"""MASK (Rizvi and Haritsa): flip bits at random, and mine estimates of the true supports."""
