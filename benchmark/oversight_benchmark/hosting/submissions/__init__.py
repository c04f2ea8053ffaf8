"""Receives, admits and discards submissions."""
