make_cilner = None
