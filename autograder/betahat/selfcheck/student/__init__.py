"""Code that is copied into handouts. It runs on Python 3.10 with no betahat installed, so it
imports only the scientific stack, `betahat.answers` and its own modules."""
