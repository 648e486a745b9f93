"""The web application. `betahat serve` and the Hub service each mount it with their own login."""
