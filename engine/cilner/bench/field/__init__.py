"""`cilner bench field`: rounds of marking and updating, on text as it really comes."""
