"""Steps and checks that several scenarios use. Everything beside this folder is one scenario."""
