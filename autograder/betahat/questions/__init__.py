"""What an author writes: an assignment, its questions, their routes and their named mistakes."""
