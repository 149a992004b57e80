"""The course as a local web page."""
