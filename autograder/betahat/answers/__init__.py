"""Reading and comparing answers. This code also runs in the student's process, so it holds no
formula and imports only the scientific stack and its own modules."""
