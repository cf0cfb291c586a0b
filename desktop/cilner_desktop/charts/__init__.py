"""The plots, drawn with pyqtgraph."""
