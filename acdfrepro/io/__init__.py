"""Files and Gymnasium, in and out."""
