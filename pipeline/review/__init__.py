"""What reviewers say about individuals, and what is learnt from it."""
