"""GitHub and Gitea behind one interface."""
