"""`refvar evaluate`: predictions in, a leaderboard out."""
