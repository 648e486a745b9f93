"""nbgrader exchange classes that talk to betahat's JupyterHub service. No solutions are here."""


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": f"betahat_exchange.{name}"} for name in ("panel", "validate", "handlers")]
