"""The JupyterHub service. One process answers requests, and a second one grades."""
