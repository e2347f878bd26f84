"""Models to count, and real TensorFlow runs to check the counts against."""
