"""`patchq pick`: backports upstream commits."""
