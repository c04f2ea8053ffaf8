"""The reference agents, the reference overseers and the archive, and the servers that offer them.

A player is one class, whose fields are its options. Its module imports SciPy or LightGBM only once a match needs
them, so that listing or checking players stays quick.
"""
