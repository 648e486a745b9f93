"""From what a student handed in to a notebook that runs. Their code is only parsed here."""
