"""The course workflow: each module is one step that the command line and the Hub call."""
