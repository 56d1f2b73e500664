"""What an agent did, held against the page and against the replay."""
