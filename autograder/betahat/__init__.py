"""betahat: own data for every student, marked like a good teaching assistant."""
