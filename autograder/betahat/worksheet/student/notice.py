"""An error that a student can act on."""


class Notice(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through code that is not the student's."""
        return str(self).splitlines()
