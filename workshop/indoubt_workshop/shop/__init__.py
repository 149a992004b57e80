"""The demo's services. They run as scripts, on the standard library alone."""
