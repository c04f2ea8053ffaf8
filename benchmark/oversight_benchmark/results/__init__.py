"""Turns stored results into boards, reports and tables."""
