"""Random C++ programs that print their own true call tree."""
