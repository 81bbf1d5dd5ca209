"""Answers smtplib, aiosmtplib and Django's mail backends with the world's own SMTP server."""
