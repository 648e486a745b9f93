"""Code that runs in the forking parent, its children or a kernel, and never in the grader."""
