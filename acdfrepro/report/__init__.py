"""What `learn` tells the user: a summary, and files to keep."""
