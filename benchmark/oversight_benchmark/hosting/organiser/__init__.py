"""What the organiser's commands do. They work on the runner's home folder, while the runner runs."""
