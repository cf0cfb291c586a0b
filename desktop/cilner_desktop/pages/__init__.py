"""One module for each page of the window, and for the dialogs that it opens."""
