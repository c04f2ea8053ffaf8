"""What a hosted leaderboard stores."""
